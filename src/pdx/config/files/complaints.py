"""What pydantic found wrong, in the words of someone who writes TOML."""

import json
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from pdx.config.files.toml_lines import Key
from pdx.domain.text import nearest, one_line

_EXPECTED = {
    "bool_type": "true or false, without quotes",
    "int_type": "a whole number, without quotes",
    "float_type": "a number, without quotes",
    "string_type": "text in quotes",
    "list_type": 'a list, such as ["a", "b"]',
    "tuple_type": 'a list, such as ["a", "b"]',
    "dict_type": "a table",
    "model_type": "a table",
}


def complaint(error: ErrorDetails, model: type[BaseModel], data: Any) -> tuple[Key, str]:
    """The key at fault, and the rest of a sentence that starts with it."""
    key = _written(error["loc"], data)
    kind, given = error["type"], error["input"]
    if kind == "extra_forbidden":
        return key, f"is not a known key. {_suggestion(key, model)}"
    if kind == "missing":
        return (*key, error["loc"][-1]), "is missing. Add it."
    if kind == "value_error":
        return key, str(error["ctx"]["error"]).rstrip(".") + "."
    shown = "a table" if isinstance(given, dict) else _shown(given)
    if kind == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return key, f"cannot be {shown}. {nearest(str(given)[:80].lower(), choices)}"
    if kind in ("too_short", "string_too_short") and not given:
        return key, "cannot be empty."
    if kind in _EXPECTED:
        lone_table = isinstance(given, dict) and kind in ("list_type", "tuple_type")
        expected = "a list (of tables, if written [[like.this]])" if lone_table else _EXPECTED[kind]
        return key, f"must be {expected}, not {shown}."
    return key, f"{error['msg'].split(' ', 1)[-1]}, not {shown}."


def _shown(value: Any) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str), 60)


def _written(location: Key, data: Any) -> Key:
    """The location without the steps that pydantic adds for unions and shorthands."""
    key: Key = ()
    for step in location:
        in_table = isinstance(data, dict) and step in data
        if in_table or (isinstance(data, list) and isinstance(step, int) and step < len(data)):
            key, data = (*key, step), data[step]
    return key


def _suggestion(key: Key, model: type[BaseModel]) -> str:
    annotation: Any = model
    for step in key[:-1]:
        annotation = _child(annotation, step)
    name, fields = str(key[-1]), _fields(annotation)
    for parent, child in fields.items():
        if name in _fields(child):
            return f"Did you mean '{parent}.{name}'?"
    return nearest(name[:80].lower(), list(fields))


def _options(annotation: Any) -> Iterator[Any]:
    """The types that an annotation stands for, without its unions and metadata."""
    if get_origin(annotation) in (None, list, tuple) or _is_mapping(annotation):
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from _options(argument)


def _is_mapping(annotation: Any) -> bool:
    return hasattr(get_origin(annotation), "keys")


def _fields(annotation: Any) -> dict[str, Any]:
    return {
        field.alias or name: field.annotation
        for option in _options(annotation)
        if get_origin(option) is None and isinstance(option, type) and issubclass(option, BaseModel)
        for name, field in option.model_fields.items()
    }


def _child(annotation: Any, step: str | int) -> Any:
    for option in _options(annotation):
        if _is_mapping(option):
            return get_args(option)[1]
        if isinstance(step, int) and get_args(option):
            return get_args(option)[0]
        # A table whose keys the person chooses.
        if extras := getattr(option, "__annotations__", {}).get("__pydantic_extra__"):
            return get_args(extras)[1]
    return _fields(annotation).get(str(step))
