"""One Repair Alert for each fault in reaching a person, for as long as the fault lasts."""

from collections.abc import Mapping

from pdx.store.graph import alerts
from pdx.store.transaction import Tx

KIND = "outreach_error"
# The key of the alert that a new daemon was not given the secrets of the old one.
SECRET_LOST = "secret_lost"
# A laptop that is briefly offline is no fault.
PATIENCE_SECONDS = 600.0


def report(tx: Tx, prefix: str, faults: Mapping[str, tuple[str, str]]) -> None:
    """Make these, each a title and a body by name, the only faults whose keys have this prefix."""
    keyed = {prefix + name: fault for name, fault in faults.items()}
    for key in alerts.keys(tx, prefix):
        if key not in keyed:
            alerts.settle(tx, key, "the fault has passed")
    for key, (title, body) in keyed.items():
        alerts.raise_alert(tx, KIND, title, body, key=key)
