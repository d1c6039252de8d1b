"""Reads recipes' TOML tables, applies overrides, and validates them against frozen dataclasses."""

import itertools
import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from mtgauge.errors import InputError, OptionError, require_extra

with require_extra("train", "Training"):
    import pydantic

Table = dict[str, Any]

PositiveInt = Annotated[int, pydantic.Field(ge=1)]
NonNegativeInt = Annotated[int, pydantic.Field(ge=0)]
PositiveFloat = Annotated[float, pydantic.Field(gt=0)]
NonNegativeFloat = Annotated[float, pydantic.Field(ge=0)]
Proportion = Annotated[float, pydantic.Field(ge=0, lt=1)]
StringList = Annotated[
    tuple[str, ...],
    pydantic.Strict(False),
    pydantic.BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
"""A single string is accepted as a list of one."""


def _check_scale(scale: tuple[float, float]) -> tuple[float, float]:
    if scale[0] == scale[1]:
        raise OptionError(f"the scale {list(scale)} has equal bounds. Give [worst, best].")
    return scale


Scale = Annotated[tuple[float, float], pydantic.AfterValidator(_check_scale)]

_STRICT = pydantic.ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


def read_table(path: Path, _descendants: tuple[Path, ...] = ()) -> Table:
    """Read a TOML file. With `extends = "other.toml"`, merge its tables into that file's; lists replace."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the recipe {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is not a TOML recipe: {error}. Save it as TOML, in UTF-8.") from error
    if "extends" not in table:
        return table
    parent = path.parent / validate_value(str, table.pop("extends"), "extends")
    if parent.resolve() in _descendants:
        raise InputError(f"{path} and {parent} extend each other. Remove one `extends`.")
    return _merge_tables(read_table(parent, (*_descendants, path.resolve())), table)


def _merge_tables(base: Table, changes: Table) -> Table:
    merged = base | changes
    for key in base.keys() & changes.keys():
        if isinstance(base[key], dict) and isinstance(changes[key], dict):
            merged[key] = _merge_tables(base[key], changes[key])
    return merged


def apply_overrides(table: Table, overrides: Iterable[str]) -> None:
    """Apply overrides such as `training.epochs=1` or `data.use.0.sample=500`. Strings need no quotes."""
    for override in overrides:
        key, separator, text = override.partition("=")
        if not separator:
            raise OptionError(f"--set {override}: write it as key=value, as in training.epochs=1.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        *parents, last_key = key.strip().split(".")
        node: Any = table
        try:
            for component in parents:
                node = node[int(component)] if isinstance(node, list) else node.setdefault(component, {})
            node[int(last_key) if isinstance(node, list) else last_key] = value
        except AttributeError, IndexError, TypeError, ValueError:
            raise OptionError(
                f"--set {override}: the recipe has no {key}. Join keys by dots, and index lists from 0."
            ) from None


def validate_value[T](expected_type: type[T], value: Any, key: str = "") -> T:
    """Convert `value` to `expected_type`, rejecting unknown keys, wrong types and out-of-range numbers."""
    # Pydantic's strict mode takes lists for tuples and tables for dataclasses only from JSON, and takes
    # a configuration for a dataclass only from a type around it.
    adapter = pydantic.TypeAdapter(list[expected_type], config=_STRICT)  # type: ignore[valid-type]
    try:
        return adapter.validate_json(json.dumps([value], default=str))[0]
    except pydantic.ValidationError as error:
        first_error = error.errors()[0]
    if isinstance(cause := first_error.get("ctx", {}).get("error"), OptionError):
        raise cause
    # An error's location ends with the type of a union's member, which contains brackets.
    location = [str(component) for component in (key, *first_error["loc"][1:]) if component != ""]
    name = ".".join(itertools.takewhile(lambda component: "[" not in component, location))
    if first_error["type"] == "unexpected_keyword_argument":
        raise OptionError(f"a recipe has no setting {name}. Check its spelling in docs/training.md.")
    if first_error["type"] == "missing" and isinstance(first_error["loc"][-1], str):
        raise OptionError(f"the recipe lacks {name}. Add it.")
    raise OptionError(f"the recipe's {name} cannot be {first_error['input']!r}. {first_error['msg']}.")
