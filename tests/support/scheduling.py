"""A box whose schedules and monitors are set by the real commands, and run by a test's clock."""

import time

from pdx.config.load import load
from pdx.scheduling import monitors, schedules
from pdx.store.db import Store
from pdx.store.scheduling.timetable import MONITORS
from tests.support.cli import InProcess
from tests.support.store import Clock, fresh_store


class ScheduledBox(InProcess):
    def __init__(self, box):
        super().__init__(box)
        fresh_store(box.paths.data)
        self.clock = Clock(time.time())
        self.store = Store(box.paths.database, lambda: load(box.paths).rules, self.clock)

    def configure(self, **tables):
        self.box.write_config("supervisor.toml", tables)

    def tick(self, seconds):
        self.clock.advance(seconds)
        with self.store.write() as tx:
            schedules.fire_due(tx, load(self.box.paths))

    def sees(self, *results):
        """The only monitor runs once for each of these outputs or errors."""
        for result in results:
            with self.store.write() as tx:
                [monitor] = MONITORS.listing(tx)
                monitors.record(tx, load(self.box.paths), monitor, result)

    def tasks(self, origin):
        return self.box.sql("SELECT * FROM tasks WHERE origin = ? ORDER BY seq", origin)

    def listed(self, noun):
        return self.json("pdx", noun, "list", "--json")[f"{noun}s"]
