"""Why a local harness can take no run. Apart, so that catching it loads no HTTP client."""

from typing import Literal

from pdx.domain.errors import HarnessError

Cause = Literal["down", "loading", "key", "model", "tools", "reply"]
_TITLES: dict[Cause, str] = {
    "down": "The server of {} does not answer",
    "loading": "The server of {} is loading its model",
    "key": "The server of {} refuses its key",
    "model": "The server of {} lacks its model",
    "tools": "The model of {} cannot call tools",
    "reply": "The server of {} gives an answer that the box cannot use",
}


class Unready(HarnessError):
    """No run can start on the harness, whatever its role or task."""

    def __init__(self, harness: str, cause: Cause, detail: str, fix: str) -> None:
        self.cause, self.title, self.fix = cause, _TITLES[cause].format(harness), fix
        self.harness, self.problem = harness, f"{self.title}. {detail}"
        super().__init__(f"{self.problem} {fix}")

    @property
    def passes(self) -> bool:
        """Whether it may well end with nothing done about it."""
        return self.cause in ("down", "loading")
