"""The ways in which a host fails the box."""

from pdx.domain.errors import ProcessError


class Unreachable(ProcessError):
    """No answer came. That says nothing of what runs there, or of whether a request was done."""


class Refused(Unreachable):
    """The host answered, and said no. Trying again is unlikely to help until someone acts."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause} {fix}" if fix else cause)
        self.cause, self.fix = cause, fix


class Nonsense(ProcessError):
    """An answer came, in no known shape. Waiting for the link would not help."""


class Unfit(Refused):
    """The machine lets the box in, but has no pdx that can serve it."""
