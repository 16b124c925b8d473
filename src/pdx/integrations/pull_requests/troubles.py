"""One waiting item for each cause that keeps the box from a forge, for as long as it lasts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pdx.domain.records import GLOBAL
from pdx.domain.text import one_line, printable
from pdx.domain.timing import time_away
from pdx.forges.errors import ForgeError, RateLimited
from pdx.store.graph import alerts
from pdx.store.landing import waits
from pdx.store.landing.waits import Wait
from pdx.store.transaction import Tx
from pdx.workspace.landing import parking

_MEANWHILE = "Nothing is lost, and the box carries on by itself once this has passed."


@dataclass(frozen=True)
class Trouble:
    error: ForgeError
    # Empty if it is the forge's address that cannot be found.
    site: str
    # By the store's clock.
    retry_at: float

    @property
    def key(self) -> str:
        """Repos that meet one cause share it, since their errors have one title."""
        return f"{_prefix(self.site)}{self.error.cause}:{_digest(self.error.title)}"


def stored(tx: Tx) -> list[Wait]:
    return [each for each in waits.listing(tx) if each.cause == "forge"]


def limited_until(known: Sequence[Wait], site: str) -> float:
    """When the site's rate limit ends. It holds for all its repos, and across a restart."""
    prefix = f"{_prefix(site)}{RateLimited.cause}:"
    return max((each.retry_at for each in known if each.key.startswith(prefix)), default=0)


def lasting(found: Sequence[Trouble]) -> set[str]:
    """Their keys. A site that limits requests is up, though its other repos cannot ask again."""
    limited = {each.site for each in found if isinstance(each.error, RateLimited)}
    return {
        each.key
        for each in found
        if each.site not in limited
        or isinstance(each.error, RateLimited)
        or each.error.needs_person
    }


def show(tx: Tx, trouble: Trouble) -> None:
    error, title = trouble.error, one_line(tx.mask.text(trouble.error.title), 200)
    if any(each.title == title and each.cause != "forge" for each in waits.listing(tx)):
        # A landing already waits for the same cause.
        waits.end(tx, trouble.key)
        return
    detail = printable(f"{error.detail}\n\n{_MEANWHILE}")
    fresh = Wait(trouble.key, GLOBAL, "forge", title, detail, "", "", None, tx.now, tx.now, 0)
    wait = waits.get(tx, trouble.key) or fresh
    # Its alert is for a cause that has lasted while the box ran.
    since = min(wait.since + time_away(wait.retry_at, tx.now), tx.now)
    wait = replace(wait, detail=detail, command=printable(error.command), since=since)
    waits.save(tx, replace(wait, retry_at=trouble.retry_at, tries=wait.tries + 1))
    is_overdue = tx.now - since >= parking.ALERT_AFTER_SECONDS
    # Nobody can do anything about a rate limit.
    if error.needs_person or (is_overdue and not isinstance(error, RateLimited)):
        body = f"{title}. {detail}\n\nRun: {wait.command}"
        alerts.raise_alert(tx, parking.ALERT, title, body, key=wait.key)


def _prefix(site: str) -> str:
    return f"landing:forge:{_digest(site)}:"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
