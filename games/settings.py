"""The base of the settings tree, whose branches live with the code that they steer."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from games.errors import InputError, nearest


class Section(BaseModel):
    """Immutable settings that check themselves, and remember which of them were given."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        if isinstance(value, bool) and cls.model_fields[name].annotation is not bool:
            raise ValueError(f"{name} cannot be {str(value).lower()}.")
        return value

    @classmethod
    def parse(cls, *layers: Mapping[str, Any], source: str = "") -> Self:
        """Settings from nested dicts, of which the later ones win."""
        try:
            return cls.model_validate(merged(*layers))
        except ValidationError as error:
            where = f"{source}: " if source else ""
            raise InputError(where + cls._explain(error)) from None

    @classmethod
    def names(cls) -> list[str]:
        """Every setting, as in `search.sims`."""
        names = []
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
                names += [f"{name}.{inner}" for inner in field.annotation.names()]
            else:
                names.append(name)
        return names

    def given(self) -> dict[str, Any]:
        """Only the settings that were stated, so that a game's own defaults can fill the rest."""
        return self.model_dump(exclude_unset=True)

    def changed(self, **changes: Any) -> Self:
        """A copy with some settings changed."""
        return self.parse(self.given(), changes)

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        first = error.errors()[0]
        name = ".".join(str(part) for part in first["loc"])
        if first["type"] == "extra_forbidden":
            leaf = first["loc"][-1]
            elsewhere = [known for known in cls.names() if known.split(".")[-1] == leaf]
            hint = f" Did you mean {elsewhere[0]}?" if elsewhere else nearest(name, cls.names())
            if elsewhere[:1] == [leaf]:
                hint += " It goes above the first section."
            return f"There is no setting {name}.{hint}"
        if first["type"] == "value_error":
            return first["msg"].removeprefix("Value error, ")
        return f"{name} {first['msg'].removeprefix('Input ')}, not {first['input']!r}."


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both else value
    return result


def flat(tree: dict[str, Any]) -> dict[str, Any]:
    """`{"search": {"sims": 8}, "gate": {}}` as `{"search.sims": 8}`."""
    settings: dict[str, Any] = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            settings |= {f"{name}.{leaf}": inner for leaf, inner in flat(value).items()}
        else:
            settings[name] = value
    return settings
