"""The ways in which a forge fails. No message holds a token."""

from typing import ClassVar

from pdx.domain.errors import Invalid


class ForgeError(Invalid):
    """`title` is the same for as long as the cause is, so one cause makes one item."""

    cause: ClassVar[str]
    # It will not pass by itself.
    needs_person: ClassVar[bool] = False

    def __init__(self, title: str, detail: str, command: str = "pdx resume") -> None:
        super().__init__(f"{title}. {detail}")
        self.title = title
        self.detail = detail
        self.command = command


class BadLogin(ForgeError):
    """There is no token, or it is wrong."""

    cause = "login"
    needs_person = True


class Forbidden(BadLogin):
    """The login is good, and lacks a right."""


class Missing(ForgeError):
    """The repo, or the thing in it, is not there or is hidden from this login."""

    cause = "missing"
    needs_person = True


class RateLimited(ForgeError):
    cause = "rate_limit"

    def __init__(self, title: str, detail: str, until: float) -> None:
        super().__init__(title, detail)
        # In seconds since the epoch.
        self.until = until


class BadReply(ForgeError):
    """It is not JSON, or has the wrong shape, or is over the limit."""

    cause = "reply"


class Unreachable(ForgeError):
    """It hangs, or is down. A write may have taken effect all the same."""

    cause = "unreachable"


class Refused(ForgeError):
    """The forge is well, and says no to this one request."""

    cause = "refused"

    def __init__(self, title: str, detail: str, status: int = 0) -> None:
        super().__init__(title, detail)
        self.status = status


class NotMergeable(Refused):
    """The forge's own rules do not allow the merge yet."""


class Behind(NotMergeable):
    """Those rules want the newest trunk in the branch first."""


class HeadMoved(Refused):
    """The pull request's head is not the commit that was to be merged."""
