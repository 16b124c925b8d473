"""What the box asks of a forge."""

from collections.abc import Collection
from typing import Protocol

from pdx.forges.records import (
    Access,
    Ci,
    Comment,
    ForgeRepo,
    Glance,
    Head,
    Issue,
    Job,
    LineComment,
    Method,
    PullRequest,
    Review,
)


class Forge(Protocol):
    """One repo on a forge. Each call blocks, has a deadline, and may raise a `ForgeError`.

    Lists arrive whole and oldest first. Text that is sent is masked, and cut to fit.
    There is no call that approves.
    """

    @property
    def repo(self) -> ForgeRepo: ...

    @property
    def requests(self) -> int:
        """How many it has sent."""

    def login(self) -> str:
        """Who the box is. That is often the person's own account."""

    def access(self) -> Access: ...

    def may_write(self, login: str, reviewed: int | None = None) -> bool:
        """Name a pull request that they reviewed, and a box that may only read can tell too."""

    def is_protected(self, branch: str) -> bool: ...

    def find_pull(self, head: Head, base: str) -> PullRequest | None:
        """The open pull request between these branches."""

    def open_pull(
        self, head: Head, base: str, title: str, body: str, *, draft: bool = False
    ) -> PullRequest:
        """If one is open between these branches, it is returned as it is."""

    def pull(self, number: int) -> PullRequest: ...

    def description(self, number: int) -> str: ...

    def describe(self, number: int, body: str) -> None:
        """Replace a pull request's description."""

    def close(self, number: int) -> None:
        """Close a pull request, unless it has ended."""

    def poll(self, numbers: Collection[int], ci_of: Collection[int] = ()) -> dict[int, Glance]:
        """In about one request for each 50, whatever their state. One that is gone is left out.

        CI is told for at least `ci_of`, each of which may cost one more request.
        """

    def ci(self, commit: str) -> Ci: ...

    def log_end(self, job: Job) -> str:
        """The end of its log, or nothing if that cannot be had. A link gets no token."""

    def reviews(self, number: int) -> list[Review]:
        """Those that were submitted."""

    def line_comments(self, number: int, review: str) -> list[LineComment]: ...

    def comments(self, number: int) -> list[Comment]:
        """The conversation of a pull request or an issue."""

    def comment(self, number: int, body: str) -> None: ...

    def thread(self, number: int, start: LineComment) -> list[LineComment]:
        """All the comments in the thread of a line comment."""

    def reply(self, number: int, to: LineComment, body: str) -> None: ...

    def merge(self, number: int, head_commit: str, method: Method) -> None:
        """Only that head, and never past the forge's rules.

        Raises `HeadMoved`, or `NotMergeable`, which may be `Behind`.
        """

    def labelled_issues(self, label: str) -> list[Issue]:
        """The open ones, without pull requests."""

    def labeller(self, number: int, label: str) -> str | None:
        """Who last put the label on."""
