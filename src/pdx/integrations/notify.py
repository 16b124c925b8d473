"""Says through apprise URLs what has started to wait on a person, and sends the daily report."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import anyio
import structlog
from anyio.to_thread import run_sync

from pdx.config.secrets import notify_urls
from pdx.domain.errors import ConfigError
from pdx.domain.text import one_line
from pdx.integrations import async_store, daily_report, outages
from pdx.integrations.daily_report import Owed
from pdx.integrations.interruptions import Waits, worth_telling
from pdx.store.messaging import notified
from pdx.store.transaction import Tx
from pdx.supervisor.box import Box
from pdx.system.secrets import redacted
from pdx.views.overview.needs_person import Item
from pdx.views.report import screen

log = structlog.get_logger(span="notify")
# What starts to wait within this time goes out as one notification.
GATHER_SECONDS = 1.0
RETRY_SECONDS = 5.0
_FAILURES_BEFORE_ALERT = 4
_SEND_SECONDS = 30
_LISTED = 10
NOT_UNDERSTOOD = "apprise does not understand it"


@dataclass(frozen=True)
class Destination:
    position: int
    url: str

    def __repr__(self) -> str:
        """Only its scheme, since any other part may be the secret."""
        scheme = re.match(r"(\w{1,20})://", self.url)
        return f"URL {self.position}" + (f" ({scheme[1]})" if scheme else "")

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.url.encode(errors="replace")).hexdigest()[:8]

    def send(self, title: str, body: str) -> str | None:
        """Blocks. Returns what went wrong, if anything did."""
        import apprise

        sender = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        plain = apprise.NotifyFormat.TEXT
        try:
            if not sender.add(self.url):
                return NOT_UNDERSTOOD
            sent = sender.notify(
                _quiet(body), _quiet(title), body_format=plain, timeout=_SEND_SECONDS
            )
        except Exception as error:
            # A plugin's own words may quote the URL.
            return f"apprise raised {type(error).__name__}"
        return None if sent else "the service did not take the notification"


def destinations(urls: Sequence[str]) -> list[Destination]:
    return [Destination(position, url) for position, url in enumerate(urls, 1)]


def wording(items: Sequence[Item]) -> tuple[str, str]:
    count = f"{len(items)} things wait" if len(items) > 1 else "something waits"
    lines = [f"{item.kind}: {item.title}\n  {one_line(item.command)}" for item in items[:_LISTED]]
    if len(items) > _LISTED:
        lines.append(f"And {len(items) - _LISTED} more. See: pdx status")
    return f"Pandora's Box: {count} on you", "\n".join(lines)


def _for_a_phone(report: Owed) -> str:
    """Its font lines up no columns, so the padding goes."""
    return re.sub(r" {3,}", "  ", report.text(screen.COLUMNS, screen.LINES))


def _quiet(text: str) -> str:
    """Chat services read `@everyone`, `<@id>` and `<!channel>` as pings."""
    return re.sub(r"(?<!\w)@|@(?=everyone|here)|<(?=!)", "\\g<0>\u200b", text)


async def serve(box: Box, secrets: Mapping[str, str]) -> None:
    notifier = _Notifier(box, secrets)
    while True:
        with anyio.move_on_after(await notifier.tell()):
            await box.changes.wait()
        await anyio.sleep(GATHER_SECONDS)


@dataclass
class _Trouble:
    cause: str
    failures: int
    retry_at: float


class _Notifier:
    def __init__(self, box: Box, secrets: Mapping[str, str]) -> None:
        self._box = box
        self._secrets = secrets
        self._troubles: dict[str, _Trouble] = {}
        self._reported: dict[str, tuple[str, str]] | None = None

    async def tell(self) -> float:
        """Send what is new. Returns how long until it must look again, if nothing changes."""
        store = self._box.store
        try:
            urls = await run_sync(notify_urls, self._box.config, self._secrets)
        except ConfigError as error:
            await self._report({"urls": ("Notifications have nowhere to go", error.message)})
            return RETRY_SECONDS
        places = destinations(urls)
        waits, told = await async_store.read(store, self._look)
        wanted = {(place.digest, item.key) for place in places for item in waits.items}
        if over := told - wanted:
            await async_store.write(store, notified.forget, over)
        owed = {
            place: news
            for place in places
            if (news := [item for item in waits.items if (place.digest, item.key) not in told])
        }
        reports = await async_store.read(store, self._reports, places)
        unsent = {*owed, *reports}
        async with anyio.create_task_group() as sending:
            for place in unsent:
                sending.start_soon(self._catch_up, place, owed.get(place), reports.get(place), urls)
        failing = {p: self._troubles[p.digest] for p in places if p.digest in self._troubles}
        await self._report(dict(filter(None, map(_fault, failing, failing.values()))))
        retries = [trouble.retry_at for place, trouble in failing.items() if place in unsent]
        retry_in = min(retries, default=math.inf) - anyio.current_time()
        if self._reported:
            # Nothing tells of an edit to the file, which is how such an alert is repaired.
            retry_in = min(retry_in, RETRY_SECONDS)
        return min(waits.more_in, retry_in, daily_report.look_in(self._box.config))

    def _look(self, tx: Tx) -> tuple[Waits, set[tuple[str, str]]]:
        return worth_telling(tx, self._box.config), notified.told(tx)

    def _reports(self, tx: Tx, places: Sequence[Destination]) -> dict[Destination, Owed]:
        found = {each: daily_report.owed(tx, self._box.config, each.digest) for each in places}
        return {place: report for place, report in found.items() if report}

    async def _catch_up(
        self, place: Destination, news: list[Item] | None, report: Owed | None, urls: list[str]
    ) -> None:
        store = self._box.store
        if news and await self._send(place, *wording(news), urls):
            keys = [item.key for item in news]
            await async_store.write(store, notified.record, place.digest, keys)
        if report and await self._send(place, report.title, _for_a_phone(report), urls):
            await async_store.write(store, daily_report.note_sent, report)

    async def _send(self, place: Destination, title: str, body: str, urls: list[str]) -> bool:
        earlier = self._troubles.get(place.digest)
        if earlier and anyio.current_time() < earlier.retry_at:
            return False
        title, body = redacted(title, urls), redacted(body, urls)
        cause = await run_sync(place.send, title, body, abandon_on_cancel=True)
        if cause is None:
            self._troubles.pop(place.digest, None)
            return True
        log.warning("not sent", to=str(place), error=cause)
        failures = earlier.failures + 1 if earlier else 1
        pause = RETRY_SECONDS * 3 ** min(failures - 1, 4)
        self._troubles[place.digest] = _Trouble(cause, failures, anyio.current_time() + pause)
        return False

    async def _report(self, faults: dict[str, tuple[str, str]]) -> None:
        if faults != self._reported:
            await async_store.write(self._box.store, outages.report, "notify:", faults)
            self._reported = faults


def _fault(place: Destination, trouble: _Trouble) -> tuple[str, tuple[str, str]] | None:
    if trouble.failures < _FAILURES_BEFORE_ALERT and trouble.cause != NOT_UNDERSTOOD:
        return None
    body = (
        f"Notifications to {place} fail: {trouble.cause}. The box keeps trying.\n\n"
        "Correct that line of notify.urls_file, or of PDX_NOTIFY_URLS. Then run: pdx notify test"
    )
    return place.digest, (f"Notifications to {place} fail", body)
