"""Accepts plainly valid arguments without pydantic.

Typer validates each value with pydantic, and importing that would nearly double a cold command.
Anything that is not plainly valid still goes to typer, which also words every refusal.
"""

from typing import Any, get_args

from pdx.cli.framework.typer_private import Parameter, ValueType, convert_first


def prefer_plain_values(param: Parameter) -> None:
    convert_first(param, _plain)


def _plain(value: Any, taken: ValueType) -> Any:
    wanted = taken.annotation
    if wanted is int and (digits := str(value)).isascii() and digits.isdigit() and len(digits) < 19:
        number = int(digits)
        too_low = taken.least is not None and number < taken.least
        too_high = taken.most is not None and number > taken.most
        return None if too_low or too_high else number
    if wanted == list[str]:
        return list(value)
    if isinstance(value, str) and (wanted is str or value in get_args(wanted)):
        return value
    return None
