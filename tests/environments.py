"""Small environments, named as `gym:environments:Echo-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces

OBSERVATIONS = {
    "box": spaces.Box(-np.inf, np.inf, (2, 3)),
    "discrete": spaces.Discrete(4, start=-2),
    "multidiscrete": spaces.MultiDiscrete([2, 3]),
    "multibinary": spaces.MultiBinary(3),
    "tuple": spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (2,))]),
    "dict": spaces.Dict(a=spaces.Discrete(3), b=spaces.Dict(c=spaces.MultiBinary(2))),
    "field": spaces.Box(-1000, 1000, (8, 8, 3)),
    "picture": spaces.Box(0, 255, (10, 12, 3), np.uint8),
    "text": spaces.Text(5),
}
ACTIONS = {
    "discrete": spaces.Discrete(3, start=5),
    "multidiscrete": spaces.MultiDiscrete([2, 3], start=[1, -1]),
    "tuple": spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (1,))]),
    "box": spaces.Box(np.float32([[-1], [0]]), np.float32([[1], [0.3]])),
    "angle": spaces.Box(-np.pi, np.pi, (1,), np.float64),
    "whole": spaces.Box(0, 2, (1,), np.int32),
    "digit": spaces.Box(0, 8, (1,), np.int64),
    "digits": spaces.Box(0, 8, (4,), np.int64),
    "unbounded": spaces.Box(-np.inf, np.inf, (1,)),
    "huge": spaces.Box(-1, 1, (8,)),
    "wide": spaces.Box(-1, 1, (5,)),
    "vast": spaces.Box(-1, 1, (11,)),
    "many": spaces.Discrete(2000),
    "text": spaces.Text(5),
}


class Echo(gymnasium.Env):
    """Three steps, in any spaces. It insists on actions from its own space."""

    steps_made = 0  # by all instances

    def __init__(self, sees="box", takes="discrete", fails_after=None, mask=None):
        self.observation_space, self.action_space = OBSERVATIONS[sees], ACTIONS[takes]
        self.fails_after, self.info = fails_after, {"action_mask": mask} if mask else {}

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        self.left = 3
        return self.observation_space.sample(), self.info

    def step(self, action):
        assert self.action_space.contains(action) and self.left > 0
        Echo.steps_made, self.left = Echo.steps_made + 1, self.left - 1
        if self.fails_after is not None and Echo.steps_made > self.fails_after:
            raise OSError("the cable came loose")
        return self.observation_space.sample(), 1.0, self.left == 0, False, self.info

    def __reduce__(self):
        raise TypeError("an environment must never be copied")


class Lamp(gymnasium.Env):
    """Only the drawing shows on which side the lamp is. Naming that side pays 1, four times."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1000}
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.place = 4, self.np_random.integers(4, size=2)
        return 0, {}

    def step(self, action):
        reward = float(action == self.place[1] // 2)
        self.left, self.place = self.left - 1, self.np_random.integers(4, size=2)
        return 0, reward, self.left == 0, False, {}

    def render(self):
        picture = np.zeros((4, 4, 3), np.uint8)
        picture[tuple(self.place)] = 255
        return picture.repeat(8, 0).repeat(8, 1)


class Doors(gymnasium.Env):
    """Only the second and the last door open, and it says so in the way that is asked for."""

    action_space = spaces.Discrete(4)

    def __init__(self, told="observation", key="action_mask", quits=False):
        self.observation_space = spaces.Dict(door=spaces.Dict({key: spaces.MultiBinary(4)}))
        self.view, self.quits = {"door": {key: np.int8([0, 1, 0, 1])}}, quits
        if told != "observation":
            self.observation_space, self.view = spaces.Discrete(1), 0
            self.action_masks = lambda: [False, True, False, True]
        if told == "parts":
            self.action_space = spaces.MultiDiscrete([2, 2])

    def reset(self, seed=None, options=None):
        return self.view, {}

    def step(self, action):
        if self.quits:
            raise SystemExit
        return self.view, 0.0, False, False, {}


class Only(Echo):
    """Stands for a simulator that can be opened only so many times."""

    made = 0

    def __init__(self, most=1):
        super().__init__()
        Only.made += 1
        if Only.made > most:
            raise OSError("the port is taken")


gymnasium.register("Doors-v0", Doors)
gymnasium.register("Only-v0", Only)
gymnasium.register("Echo-v0", Echo)
gymnasium.register("Lamp-v0", Lamp)
