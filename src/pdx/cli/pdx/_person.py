"""Commands that are a person's alone. The gate denies them too; this holds where it cannot see."""

import os

from pdx.domain.errors import Invalid

# The box also runs commands that are no run's, and that an agent may have edited.
_UNATTENDED = {"PDX_HOOK": "a watching hook", "PDX_REPO": "a landing check or a set-up command"}


def require_person(what: str) -> None:
    """Refuse a call from what the box started. `what` completes "Only a person may ..."."""
    if run_id := os.environ.get("PITHOS_RUN_ID"):
        raise Invalid(
            f"Only a person may {what}, and this call comes from inside {run_id} "
            "(PITHOS_RUN_ID is set). Ask them to run it in a terminal of their own."
        )
    for variable, caller in _UNATTENDED.items():
        if os.environ.get(variable):
            raise Invalid(
                f"Only a person may {what}, and this call comes from {caller} "
                f"({variable} is set). Run it in a terminal of your own."
            )
