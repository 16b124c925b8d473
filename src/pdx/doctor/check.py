"""One finding of `pdx doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    name: str
    # "warn" is worth knowing; "fail" stops the box from doing its work.
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None
