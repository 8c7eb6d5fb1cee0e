"""From `CartPole-v1`, `my_module:MyEnv-v0` or `Pendulum-v1:bins=9` to its `Rules`."""

import hashlib
import warnings
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import gymnasium
from pydantic import Field

from games.adapters.gym.rules import Environment, EnvironmentRules
from games.adapters.gym.spaces import ActionTable, FrameStack, MaskSource
from games.errors import InputError, nearest
from games.rules import explain
from games.settings import Section
from games.specs import full_name, gym_name, parse_parameters
from games.userfiles import files_behind, import_module

USUAL_STEPS = 1000  # for an environment with no limit of its own


class Parameters(Section):
    """Ours. Any others are the environment's own."""

    bins: int = Field(default=5, ge=2, le=1024)  # for each number of a Box action
    bin_seed: int | None = Field(default=None, ge=0, lt=2**32)  # draws the bins at random
    bound: float | None = Field(default=None, gt=0)  # stands in for an infinite bound
    pixels: int | None = Field(default=None, ge=4, le=256)  # the side of the picture
    frames: int = Field(default=1, ge=1, le=64)
    max_steps: int | None = Field(default=None, ge=1, le=1_000_000)
    view: Literal["observation", "render", "numbers"] | None = None
    instances: Literal[1] | None = None  # never make a second one
    mask_key: str | None = None  # the action mask's name, or "off"


def load(text: str) -> EnvironmentRules:
    name = gym_name(text)
    given = parse_parameters(text[len(name) + 1 :])
    own = {key: given[key] for key in given.keys() & Parameters.model_fields}
    parameters = Parameters.parse(own, source=f"gym:{name}")
    arguments = {key: value for key, value in given.items() if key not in own}
    if parameters.max_steps:
        arguments["max_episode_steps"] = parameters.max_steps
    module, _, identifier = name.rpartition(":")
    sources = files_behind(import_module(module)) if module else []

    env = _first(name, arguments)
    if "rgb_array" in env.metadata.get("render_modes", ()):
        env.close()
        env = _first(name, arguments := arguments | {"render_mode": "rgb_array"})
    try:
        stack = FrameStack(env, parameters.pixels, parameters.frames, parameters.view)
        cut = env.action_space, parameters.bins, parameters.bin_seed, parameters.bound
        table = binned = ActionTable(*cut)
    except InputError as error:
        raise InputError(f"gym:{name}: {error}") from None
    whole = binned
    with suppress(InputError):  # every integer would make too many actions
        whole = ActionTable(*cut, whole=parameters.bin_seed is None)
    if "bins" not in given:
        table = whole
    masks = MaskSource(parameters.mask_key)
    limit = env.spec and env.spec.max_episode_steps
    defaults = dict.fromkeys(given) | Parameters().model_dump()
    title = full_name(f"gym:{identifier}", given | {"instances": None}, defaults)  # the same game
    make = None if parameters.instances else partial(_make, name, arguments)
    rules = EnvironmentRules(title, env, make, stack, table, masks, limit or USUAL_STEPS)
    if parameters.mask_key not in (None, "off") and not masks.found:
        raise InputError(
            f"gym:{name} has no {parameters.mask_key} in its info, its observation or its methods."
        )
    rules.spec = full_name(f"gym:{name}", given, defaults)
    if whole.table != binned.table:  # then even the usual bins must be named, to load it again
        spec = full_name(f"gym:{name}", given | {"bins": parameters.bins}, defaults | {"bins": 0})
        rules.binned = binned, spec
        if "bins" in given:
            rules.take_actions(binned.table)
    rules.trusted = not module
    rules.sources = sources
    rules.fingerprint = hashlib.sha256(rules.name.encode()).hexdigest()[:16]
    notes = stack.notes()
    if table.has_bins and "bins" not in given:
        notes.append(f"Each Box action is cut into {parameters.bins} values. To overrule: bins=N.")
    if masks.found:
        notes.append(f"{masks.found} says which actions are allowed. To overrule: mask_key=off.")
    if not limit:
        notes.append(f"Episodes are cut off at {USUAL_STEPS:,} steps. To overrule: max_steps=N.")
    rules.notes = notes
    return rules


def environment_names() -> list[str]:
    """Those that Gymnasium itself registers. Some need packages of their own."""
    specs = gymnasium.registry.values()
    return sorted(
        spec.id for spec in specs if not spec.namespace and not callable(spec.entry_point)
    )


def _make(name: str, arguments: dict[str, Any]) -> Environment:
    return gymnasium.make(name, disable_env_checker=True, **arguments)


def _first(name: str, arguments: dict[str, Any]) -> Environment:
    """One instance, or a message on why there can be none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _make(name, arguments)
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        known = {each.lower(): each for each in gymnasium.registry}
        hint = nearest(name.rpartition(":")[2], known)
        hint = next((hint.replace(key, known[key]) for key in known if f" {key}?" in hint), "")
        reason = (
            "is out of date" if isinstance(error, gymnasium.error.DeprecatedEnv) else "is unknown"
        )
        raise InputError(
            f"The environment {name} {reason}.{hint} The games command lists them, and your own "
            "is named as gym:my_module:MyEnv-v0."
        ) from None
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        reason = str(error).partition(" was raised from")[0]
        raise InputError(f"Cannot make gym:{name}: {reason}") from None
    except SystemExit as error:
        raise InputError(f"Cannot make gym:{name}: it {explain(error)}") from None
