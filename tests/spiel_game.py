"""A game written in Python for OpenSpiel: add one or two, and whoever reaches the goal wins."""

import numpy as np
import pyspiel

KIND = pyspiel.GameType(
    short_name="count_up",
    long_name="Count up",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.DETERMINISTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=False,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification={"goal": 5},
    default_loadable=False,  # so that it stays out of the list of OpenSpiel's own
)


class CountUp(pyspiel.Game):
    def __init__(self, params):
        self.goal = params["goal"]
        super().__init__(KIND, pyspiel.GameInfo(2, 0, 2, -1.0, 1.0, 0.0, self.goal), params)

    def new_initial_state(self):
        return Count(self)

    def make_py_observer(self, iig_obs_type=None, params=None):
        return Observer()


class Count(pyspiel.State):
    def __init__(self, game):
        super().__init__(game)
        self.to_go, self.moves = game.goal, 0

    def current_player(self):
        return pyspiel.PlayerId.TERMINAL if self.is_terminal() else self.moves % 2

    def _legal_actions(self, player):
        return [0, 1]

    def _apply_action(self, action):
        self.to_go -= action + 1
        self.moves += 1

    def _action_to_string(self, player, action):
        return f"+{action + 1}"

    def is_terminal(self):
        return self.to_go <= 0

    def returns(self):
        first = (1.0 if self.moves % 2 else -1.0) * self.is_terminal()
        return [first, -first]

    def __str__(self):
        return f"{self.to_go} to go"


class Observer:
    def __init__(self):
        self.tensor = np.zeros(1, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state, player):
        self.tensor[0] = state.to_go

    def string_from(self, state, player):
        return str(state)


pyspiel.register_game(KIND, CountUp)
