"""Every private name of typer's that we use. They change between patch releases, so typer is
pinned to one version, and this is the file to check when the pin moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from typer._click import Command, Context, HelpFormatter, Parameter
from typer._click.exceptions import (
    ClickException,
    MissingParameter,
    NoArgsIsHelpError,
    NoSuchOption,
    UsageError,
)
from typer._coercion import RuntimeParam, TypeDescriptor, build_runtime_param
from typer._completion_classes import completion_init
from typer._completion_shared import get_completion_script, install
from typer.core import TyperArgument, TyperOption

__all__ = [
    "ClickException",
    "Command",
    "Context",
    "HelpFormatter",
    "MissingParameter",
    "NoArgsIsHelpError",
    "NoSuchOption",
    "Parameter",
    "UsageError",
    "ValueType",
    "completion_init",
    "convert_first",
    "get_completion_script",
    "install",
]


class ValueType(NamedTuple):
    """What a parameter takes."""

    annotation: Any
    least: Any
    most: Any


Converter = Callable[[Any, ValueType], Any]


@dataclass(frozen=True)
class _OursFirst(RuntimeParam):
    described: TypeDescriptor
    convert: Converter

    def _coerce_value(self, value: Any, param: Any, ctx: Context) -> Any:
        info = self.described.parameter_info
        if (ours := self.convert(value, ValueType(self.annotation, info.min, info.max))) is None:
            return build_runtime_param(self.described).coerce(value, param, ctx)
        return ours


def convert_first(param: Parameter, convert: Converter) -> None:
    """Offers `convert` each value that typer would only check by type. None leaves it to typer."""
    if isinstance(param, TyperArgument | TyperOption) and param._runtime_param is None:
        described = param.type_descriptor
        info, annotation = described.parameter_info, described.annotation
        if not (info.parser or described.is_path) and described.validation_annotation == annotation:
            param._runtime_param = _OursFirst(info, annotation, described, convert)
