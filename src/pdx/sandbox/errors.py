"""A sandbox is asked for, and this machine cannot give one."""

from pdx.store.supervision.holdups import Holdup


class Unavailable(Holdup):
    """Whatever the cause, it is one holdup, since one fix may only uncover the next."""

    def __init__(self, cause: str, fix: str) -> None:
        detail = (
            f"{cause} Nothing runs unconfined in its place.\n\n{fix}\nThen check with: pdx doctor"
        )
        super().__init__("sandbox", "The sandbox cannot be started", detail)
        self.cause = cause
        self.fix = fix
