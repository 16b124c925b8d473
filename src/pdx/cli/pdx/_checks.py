"""How `pdx doctor` and `pdx host check` tell what they found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from pdx.cli.shared import output
from pdx.domain.text import printable

if TYPE_CHECKING:
    from pdx.doctor.check import Check

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "bold red"}


class Finding(TypedDict):
    name: str
    status: str
    detail: str
    fix: str | None
    ok: bool


def findings(checks: "Sequence[Check]") -> list[Finding]:
    return [
        Finding(name=c.name, status=c.status, detail=c.detail, fix=c.fix, ok=c.status != "fail")
        for c in checks
    ]


def failed(checks: "Sequence[Check]") -> int:
    return sum(check.status == "fail" for check in checks)


def show(checks: "Sequence[Check]") -> None:
    from rich.text import Text

    console = output.console()
    width = max(len(check.name) for check in checks)
    indent = "\n" + " " * (width + 8)
    for check in checks:
        lines = [*check.detail.splitlines(), *([f"Fix: {check.fix}"] if check.fix else [])]
        status = (f"{check.status:4}", _COLOURS[check.status])
        text = printable(f"  {check.name:{width}}  {indent.join(lines)}")
        # Not wrapped, so that a path or a command can be copied whole.
        console.print(Text.assemble(status, text), soft_wrap=True)
