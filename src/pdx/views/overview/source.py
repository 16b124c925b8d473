"""One box to look at, now or at a past moment."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pdx.config.load import Config, effective
from pdx.domain.errors import NotFound
from pdx.domain.times import stamp
from pdx.store.db import Store
from pdx.store.records import events, tasks
from pdx.store.reports.overview import Filter
from pdx.store.transaction import Tx
from pdx.supervisor import presence
from pdx.system.paths import Paths
from pdx.views import daemon_health
from pdx.views.overview import chain, phrases
from pdx.views.overview.projection import empty, next_schedules, project
from pdx.views.overview.shapes import (
    Dated,
    DatedChain,
    DatedProjection,
    Moment,
    Overview,
)


@dataclass(frozen=True)
class Source:
    paths: Paths
    store: Store

    @property
    def config(self) -> Config:
        return effective(self.paths)

    @property
    def exists(self) -> bool:
        return self.paths.database.exists()

    @contextmanager
    def read(self, at: float | None = None) -> Iterator[Tx]:
        with self.store.read() as tx:
            if at is None:
                yield tx
                return
            from pdx.store.reports.rewind import rewound

            with rewound(tx, at) as past:
                try:
                    yield past
                except NotFound as error:
                    raise NotFound(
                        f"This is a replay as of {phrases.clock(stamp(at))}, and holds nothing "
                        f"made since. {error.message}"
                    ) from None

    def overview(self, at: float | None = None, wanted: Filter | None = None) -> Overview:
        """The daemon and the schedules have no history, so a past moment says nothing of them."""
        daemon, live, scheduled = presence.find(self.paths), at is None, []
        if self.exists:
            with self.read(at) as tx:
                max_afk = daemon.overrides.get("max_afk") if daemon else None
                projected = project(tx, self.config, wanted or Filter(), max_afk)
                view: DatedProjection = {**projected, **_dated(tx)}
                scheduled = next_schedules(tx) if live else []
        else:
            view = empty(time.time() if at is None else at)
        # Again, since opening the store may have put a newer daemon in its place.
        daemon = presence.find(self.paths)
        return {
            "open": daemon is not None if live else None,
            "daemon_pid": daemon.pid if daemon and live else None,
            "daemon_trouble": daemon_health.trouble(self.paths) if live else None,
            "replay": not live,
            **view,
            "scheduled": scheduled,
        }

    def chain(self, task: str, at: float | None = None, limit: int = chain.LIMIT) -> DatedChain:
        with self.read(at) as tx:
            view = chain.chain(tx, self.config, tasks.resolve(tx, task).id, limit)
            return {**view, **moment(tx, at)}

    def revision(self) -> str:
        """Changes whenever there is something new to show. One seek."""
        last = None
        if self.exists:
            with self.store.read() as tx:
                last = events.newest_id(tx)
        return f"{last}-{'open' if presence.find(self.paths) else 'closed'}"


def moment(tx: Tx, at: float | None) -> Moment:
    """Which moment a view is of, and how far back its events go."""
    dated = _dated(tx)
    return {"at": dated["at"], "replay": at is not None, "pruned_before": dated["pruned_before"]}


def _dated(tx: Tx) -> Dated:
    pruned = events.pruned_before(tx)
    return {"at": stamp(tx.now), "pruned_before": stamp(pruned) if pruned else None}
