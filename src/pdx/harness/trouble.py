"""Telling a crash from a login failure and from a limit."""

import signal

from pdx.domain.launches import Verdict


def of_exit(exit_status: int | None) -> Verdict:
    if exit_status == 0:
        return Verdict("ok")
    if exit_status is None:
        return Verdict("crash", "It ended with no record of its exit status.")
    if exit_status > 0:
        return Verdict("crash", f"It exited with status {exit_status}.")
    names = {member.value: member.name for member in signal.Signals}
    return Verdict("crash", f"It was ended by {names.get(-exit_status, f'signal {-exit_status}')}.")
