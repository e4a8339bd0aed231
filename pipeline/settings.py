"""Settings are frozen dataclasses whose annotations say which values are possible."""

import dataclasses
import difflib
import math
import re
import typing
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pipeline.errors import PipelineError


class Rule(NamedTuple):
    wording: str
    holds: Callable[[Any], bool]


Count = Annotated[int, Rule("at least 1", lambda value: value >= 1)]
Seed = Annotated[int, Rule("from 0 to 2^32 - 1", lambda value: 0 <= value < 2**32)]
Positive = Annotated[float, Rule("above 0", lambda value: value > 0)]
NonNegative = Annotated[float, Rule("at least 0", lambda value: value >= 0)]
Share = Annotated[float, Rule("at least 0 and below 1", lambda value: 0 <= value < 1)]
DEVICE = Rule(
    "auto, cpu, cuda or cuda:N", lambda name: bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", name))
)

_TYPE_WORDING = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def parse[T](settings: type[T], values: object, where: str) -> T:
    """Build `settings` from plain values. Errors name the key, as `where.key`."""
    hints = typing.get_type_hints(settings, include_extras=True)
    fields = {field.name: field for field in dataclasses.fields(settings)}  # type: ignore[arg-type]
    required = [name for name, field in fields.items() if field.default is dataclasses.MISSING]
    values = check_keys(values, fields, required, where)
    arguments = {key: _convert(hints[key], item, f"{where}.{key}") for key, item in values.items()}
    try:
        return settings(**arguments)
    except ValueError as conflict:  # from __post_init__, starting with the field's name
        raise PipelineError(f"{where}.{conflict}") from None


def check_keys(
    values: object, known: Collection[str], required: Collection[str], where: str
) -> Mapping[str, Any]:
    values = as_mapping(values, where)
    for key in values:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
            raise PipelineError(f"{where}.{key} is not a setting; {hint}")
    for key in required:
        if key not in values:
            raise PipelineError(f"{where}.{key} is missing")
    return values


def as_mapping(values: object, where: str) -> Mapping[str, Any]:
    if not isinstance(values, Mapping):
        raise PipelineError(f"{where} must hold keys and values, not {values!r}")
    return values


def _convert(hint: Any, value: Any, where: str) -> Any:
    def require(condition: bool, wording: str) -> None:
        if not condition:
            raise PipelineError(f"{where} must be {wording}, not {value!r}")

    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        converted = _convert(arguments[0], value, where)
        require(arguments[1].holds(converted), arguments[1].wording)
        return converted
    if origin is typing.Union:  # only `X | None`
        return None if value is None else _convert(arguments[0], value, where)
    if origin is Literal:
        require(
            value in arguments and type(value) is type(arguments[0]),
            "one of " + ", ".join(map(str, arguments)),
        )
        return value
    if origin is tuple:
        require(isinstance(value, list | tuple), "a list")
        return tuple(_convert(arguments[0], item, where) for item in value)
    if dataclasses.is_dataclass(hint):
        return parse(typing.cast(type, hint), value, where)
    if hint is float:
        require(type(value) in (int, float) and math.isfinite(value), _TYPE_WORDING[float])
        return float(value)
    require(type(value) is hint, _TYPE_WORDING[hint])
    return value
