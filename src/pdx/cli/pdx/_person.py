"""Commands that are a person's alone. The gate denies them too; this holds where it cannot see."""

import os

from pdx.domain.errors import Invalid


def require_person(what: str) -> None:
    """Refuse a call from inside a run. `what` completes "Only a person may ..."."""
    if run_id := os.environ.get("PITHOS_RUN_ID"):
        raise Invalid(
            f"Only a person may {what}, and this call comes from inside {run_id} "
            "(PITHOS_RUN_ID is set). Ask them to run it in a terminal of their own."
        )
