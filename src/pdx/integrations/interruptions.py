"""Of what waits on a person, the part that is worth interrupting them for."""

import math
from dataclasses import dataclass

from pdx.config.load import Config
from pdx.store.transaction import Tx
from pdx.views.overview.needs_person import Item, waiting

# Every session looks like these for a moment, as it starts or between two turns.
_FLEETING = ("dialog", "input")
GRACE_SECONDS = 15.0


@dataclass(frozen=True)
class Waits:
    items: list[Item]
    # Seconds until one more has waited long enough. No commit will mark that moment.
    more_in: float


def worth_telling(tx: Tx, config: Config) -> Waits:
    items, more_in = [], math.inf
    for item in waiting(tx, config):
        # It may pass by itself. If it does not, it gets a Repair Alert, and that one's key.
        if item.kind == "landing" and not item.key.startswith("task:"):
            continue
        early = item.since + GRACE_SECONDS - tx.now
        # Earlier than the whole grace, the clock has been set back.
        if item.kind in _FLEETING and 0 < early <= GRACE_SECONDS:
            more_in = min(more_in, early)
        else:
            items.append(item)
    return Waits(items, more_in)
