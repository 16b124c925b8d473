"""The ways in which a landing stops short of failing."""

from pdx.domain.errors import Invalid
from pdx.store.landing.waits import Cause


class Mendable(Invalid):
    """The change is at fault, and more work in its worktree can put that right."""


class Untidy(Invalid):
    """The worktree is not fit to land. War is sent to it only if the person asks."""


class MustHold(Invalid):
    """The change is ready, and waits for the person to read it."""

    def __init__(self, commit: str, checked: bool, why: str = "") -> None:
        super().__init__(f"It is held at {commit[:12]}.")
        self.commit, self.checked, self.why = commit, checked, why


class MustWait(Invalid):
    """The change is not at fault, so it waits until the cause has gone."""

    def __init__(
        self,
        cause: Cause,
        title: str,
        detail: str,
        command: str = "pdx resume",
        *,
        trunk_commit: str | None = None,
        needs_person: bool = False,
    ) -> None:
        super().__init__(f"{title}. {detail}")
        self.cause: Cause = cause
        self.title = title
        self.detail = detail
        self.command = command
        self.trunk_commit = trunk_commit
        # It will not pass by itself, so its alert is raised at once.
        self.needs_person = needs_person
