"""The two ways in which a host fails the box."""

from pdx.domain.errors import ProcessError


class Unreachable(ProcessError):
    """No answer came. That says nothing of what runs there, or of whether a request was done."""


class Refused(Unreachable):
    """The host answered, and said no. Trying again is unlikely to help until someone acts."""
