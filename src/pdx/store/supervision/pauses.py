"""Reasons not to launch. They are stored, so a restart does not forget them."""

from dataclasses import dataclass

from pdx.store.graph import alerts
from pdx.store.transaction import Tx

# By hand: BOX also stops runs at their next turn, while DRAIN lets them finish.
BOX, DRAIN = "box", "drain"


def stops_all_launches(key: str) -> bool:
    return key in (BOX, DRAIN) or key.startswith("budget:")


def harness_key(kind: str) -> str:
    return f"harness:{kind}"


def launch_key(role: str, scope_id: str) -> str:
    return f"launch:{role}:{scope_id}"


def of_host(host: str) -> str:
    return f"host:{host}:"


def host_key(host: str, role: str, repo: str) -> str:
    return f"{of_host(host)}{role}:{repo}"


@dataclass(frozen=True)
class Pause:
    key: str
    reason: str
    since: float
    # None lasts until someone resumes it.
    until: float | None
    # Setbacks in a row. The row outlasts `until` to keep this count.
    failures: int
    alert_key: str | None

    def holds(self, now: float) -> bool:
        if self.until is None:
            return True
        # If the clock has been set back to before it began, its end is no guide. A day's stays.
        return self.until > now and (self.since <= now or self.key.startswith("budget:"))


def get(tx: Tx, key: str) -> Pause | None:
    row = tx.one("SELECT * FROM pauses WHERE key = ?", (key,))
    return Pause(**row) if row else None


def active(tx: Tx) -> list[Pause]:
    rows = tx.all("SELECT * FROM pauses WHERE until IS NULL OR until > ? ORDER BY since", (tx.now,))
    return [each for row in rows if (each := Pause(**row)).holds(tx.now)]


def unsettled(tx: Tx) -> list[Pause]:
    """Those in force, and those that have run out but keep their alert until a run succeeds."""
    found = (Pause(**row) for row in tx.all("SELECT * FROM pauses ORDER BY since"))
    return [each for each in found if each.holds(tx.now) or each.alert_key]


def pause(
    tx: Tx,
    key: str,
    reason: str,
    until: float | None = None,
    *,
    failures: int = 0,
    alert_key: str | None = None,
) -> None:
    tx.run(
        """INSERT INTO pauses (key, reason, since, until, failures, alert_key)
           VALUES (?, ?, ?, ?, ?, ?)
           ON CONFLICT (key) DO UPDATE SET reason = excluded.reason, since = excluded.since,
           until = excluded.until, failures = excluded.failures,
           alert_key = coalesce(excluded.alert_key, alert_key)""",
        (key, reason, tx.now, until, failures, alert_key),
    )
    alert_key = tx.value("SELECT alert_key FROM pauses WHERE key = ?", (key,))
    tx.event("pause.began", key=key, reason=reason, until=until, alert_key=alert_key)


def resume(tx: Tx, key: str) -> bool:
    """Lift a pause, forget its failures and settle its alert. False if there was none."""
    lifted = get(tx, key)
    if lifted is None:
        return False
    tx.run("DELETE FROM pauses WHERE key = ?", (key,))
    tx.event("pause.ended", key=key)
    shared = tx.one("SELECT 1 FROM pauses WHERE alert_key = ?", (lifted.alert_key,))
    if lifted.alert_key and not shared:
        alerts.settle(tx, lifted.alert_key, "resumed")
    return True


def resume_matching(tx: Tx, prefix: str) -> list[str]:
    keys = [row["key"] for row in tx.all("SELECT key FROM pauses")]
    return [key for key in keys if key.startswith(prefix) and resume(tx, key)]
