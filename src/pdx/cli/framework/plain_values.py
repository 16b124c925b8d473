"""Accepts plainly valid arguments without pydantic.

Typer validates each value with pydantic, and importing that is half the cost of a cold command.
Anything that is not plainly valid still goes to typer, which also words every refusal.
"""

from dataclasses import dataclass
from typing import Any, get_args

from typer._click import Context, Parameter
from typer._coercion import RuntimeParam, TypeDescriptor, build_runtime_param
from typer.core import TyperArgument, TyperOption


@dataclass(frozen=True)
class _PlainFirst(RuntimeParam):
    described: TypeDescriptor

    def _coerce_value(self, value: Any, param: Any, ctx: Context) -> Any:
        if (plain := _plain(value, self.described)) is not None:
            return plain
        return build_runtime_param(self.described).coerce(value, param, ctx)


def prefer_plain_values(param: Parameter) -> None:
    if isinstance(param, TyperArgument | TyperOption) and param._runtime_param is None:
        described = param.type_descriptor
        info = described.parameter_info
        if not (info.parser or described.is_path):
            param._runtime_param = _PlainFirst(info, described.annotation, described)


def _plain(value: Any, described: TypeDescriptor) -> Any:
    wanted, info = described.annotation, described.parameter_info
    if described.validation_annotation != wanted:
        return None
    if wanted is int and (digits := str(value)).isascii() and digits.isdigit() and len(digits) < 19:
        number = int(digits)
        too_low = info.min is not None and number < info.min
        too_high = info.max is not None and number > info.max
        return None if too_low or too_high else number
    if wanted == list[str]:
        return list(value)
    if isinstance(value, str) and (wanted is str or value in get_args(wanted)):
        return value
    return None
