"""The control loop. A pass only decides; each action runs in its own thread."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import assert_never

import anyio
import structlog
from anyio.abc import TaskGroup

from pdx.domain import ids
from pdx.domain.errors import PdxError
from pdx.store.graph import alerts
from pdx.store.messaging import announcements, forwarding
from pdx.supervisor import budgeting, closing, ending, starting, unresponsive
from pdx.supervisor.actions import (
    Action,
    Adopt,
    Announce,
    End,
    LiftBudgetStops,
    ReportStall,
    ReportUnknown,
    ReviewHoldups,
    Start,
    StopOverrun,
    Wake,
)
from pdx.supervisor.box import Box
from pdx.supervisor.launch import failures, spawning
from pdx.supervisor.observe import Snapshot, observe
from pdx.supervisor.plan import Memory, Woken, moments, plan

log = structlog.get_logger(span="supervisor")
# Enough that launches stuck on git or tmux leave room for everything else.
_THREADS = 256
_COOL_DOWN_SECONDS = 1.0
_CLOCK_JUMP_SECONDS = 1.0
_FAILURES_TO_ALERT = 3
_STUCK = "reconciler_stuck"


class Supervisor:
    def __init__(self, box: Box, require_in_charge: Callable[[], None] = lambda: None) -> None:
        self.box, self._require_in_charge = box, require_in_charge
        # Set after any run ends, for whoever tidies up behind it.
        self.run_ended = anyio.Event()
        # Set by the first pass that finds nothing under way, and nothing to do.
        self.caught_up = anyio.Event()
        self._stopping = False
        self._threads = anyio.CapacityLimiter(_THREADS)
        self._busy: dict[str, Action] = {}
        self._starting: dict[str, str] = {}
        self._woken: dict[str, Woken] = {}
        self._unknown_since: dict[str, float] = {}
        self._in_touch_since: dict[str, float] = {}
        self._failures: dict[str, int] = {}
        self._timing = Memory(steady_since=box.store.clock())
        self._clock_offset: float | None = None
        self._moments: set[float] = set()
        self._passed_at = self._timing.steady_since
        # Lasting failures that no alert can be relied on to tell, by step.
        self._untold: dict[str, str] = {}
        # The key of the alert about each step that keeps failing.
        self._alerted: dict[str, str] = {}

    def trouble(self) -> str | None:
        """Why the box makes no progress, if it makes none."""
        going_on = (why for key, why in self._untold.items() if key == "pass" or key in self._busy)
        return next(going_on, None)

    def stop(self) -> None:
        """`run` returns once the actions under way have finished."""
        self._stopping = True
        self.box.changes.announce()

    async def run(self) -> None:
        try:
            await self._run()
        except anyio.get_cancelled_exc_class():
            closing.give_up(self.box)
            raise

    async def _run(self) -> None:
        # A store that cannot be used is the first pass's to report.
        with suppress(Exception):
            self._forget_stuck()
        async with anyio.create_task_group() as actions:
            while not self._stopping:
                began = time.monotonic()
                try:
                    wait = self._pass(actions)
                    await self._succeeded("pass")
                except Exception as error:
                    await self._failed("pass", error)
                    continue
                # Under a storm of commits, leave the CPU to those who make them.
                await anyio.sleep(min(time.monotonic() - began, 0.05))
                with anyio.move_on_after(wait):
                    await self.box.changes.wait()

    def _pass(self, actions: TaskGroup) -> float:
        """Observe, plan, start applying. Returns how long the box can be left alone."""
        spawning = frozenset(self.box.spawning)
        snapshot = observe(self.box)
        self._require_in_charge()
        self._watch_clock(snapshot)
        unread = {seen.launch.run.id for seen in snapshot.seen if seen.newest_unread}
        self._woken = {run: woken for run, woken in self._woken.items() if run in unread}
        unknown = [s.launch.run.id for s in snapshot.seen if s.sighting.liveness == "unknown"]
        self._unknown_since = {run: self._unknown_since.get(run, snapshot.now) for run in unknown}
        alive = (s.launch for s in snapshot.seen if s.sighting.liveness == "alive")
        far = (launch.run.id for launch in alive if launch.remote)
        self._in_touch_since = {
            run: min(self._in_touch_since.get(run, snapshot.now), snapshot.now) for run in far
        }
        memory = Memory(
            self._busy,
            self._starting,
            spawning | frozenset(self.box.spawning),
            self._woken,
            self._unknown_since,
            self._timing.steady_since,
            self._timing.carried,
            self._in_touch_since,
        )
        settings = self.box.settings
        decided = plan(snapshot, memory, settings)
        for action in decided.actions:
            self._busy[action.key] = action
            if isinstance(action, Start):
                self._starting[action.key] = ids.new("run")
            actions.start_soon(self._carry_out, action)
        if not self._busy:
            self.caught_up.set()
        return min(settings.interval_seconds, decided.review_at - snapshot.now)

    def _watch_clock(self, snapshot: Snapshot) -> None:
        """The wall clock jumps against the event loop's in a pause, a sleep or a correction."""
        offset = snapshot.now - anyio.current_time()
        jump = 0 if self._clock_offset is None else offset - self._clock_offset
        if abs(jump) > _CLOCK_JUMP_SECONDS:
            log.warning("clock jumped", seconds=round(jump))
            known = {*self._moments, *self._unknown_since.values()}
            carried = {each: self._timing.since(each, self._passed_at) + jump for each in known}
            self._timing = Memory(steady_since=snapshot.now, carried=carried)
            self._in_touch_since = {}
        self._clock_offset, self._passed_at = offset, snapshot.now
        self._moments = moments(snapshot)

    async def _carry_out(self, action: Action) -> None:
        try:
            landed = await anyio.to_thread.run_sync(
                self._apply, action, abandon_on_cancel=True, limiter=self._threads
            )
            await self._succeeded(action.key)
            if isinstance(action, Wake):
                last = self._woken.get(action.key)
                times = last.times + 1 if last and last.landed == landed else 1
                now = self.box.store.clock()
                self._woken[action.key] = Woken(action.newest_unread, now, landed, times)
            if isinstance(action, End):
                self.run_ended.set()
        except Exception as error:
            await self._failed(action.key, error)
        finally:
            del self._busy[action.key]
            self._starting.pop(action.key, None)
            self.box.changes.announce()

    def _apply(self, action: Action) -> bool:
        box = self.box
        match action:
            case Start():
                starting.start(box, action, self._starting[action.key])
            case Adopt(launch, pid):
                spawning.adopt(box, launch, pid)
            case End(launch, reason):
                ending.end(box, launch, reason)
            case Wake(launch):
                return unresponsive.wake(box, launch)
            case ReportStall(launch, quiet_for):
                unresponsive.report_stall(box, launch, quiet_for)
            case ReportUnknown(launch, unknown_for):
                unresponsive.report_unknown(box, launch, unknown_for)
            case StopOverrun(launch, ran_for):
                budgeting.stop_overrun(box, launch, ran_for)
            case LiftBudgetStops():
                budgeting.lift_outgrown(box)
            case ReviewHoldups():
                failures.review_holdups(box)
            case Announce():
                with box.store.write() as tx:
                    announcements.send_due(tx)
                    forwarding.forward(tx)
            case _:
                assert_never(action)
        return True

    async def _succeeded(self, key: str) -> None:
        self._failures.pop(key, None)
        self._untold.pop(key, None)
        alert_key = self._alerted.pop(key, None)
        if alert_key and alert_key not in self._alerted.values():
            await anyio.to_thread.run_sync(self._put_away, alert_key)

    def _forget_stuck(self) -> None:
        """Only the last daemon knew which steps those were. One that still fails is told anew."""
        with self.box.store.read() as tx:
            keys = alerts.keys(tx, f"{_STUCK}:")
        for key in keys:
            with self.box.store.write() as tx:
                alerts.settle(tx, key, "a new daemon tries again")

    def _put_away(self, alert_key: str) -> None:
        """Its key stays, so a step that fails off and on still raises one alert a day."""
        with self.box.store.write() as tx:
            if alert := alerts.keyed(tx, alert_key):
                alerts.put_away(tx, alert, "the step works again")

    async def _failed(self, key: str, error: Exception) -> None:
        """Log it, tell a person if it persists, and keep the key busy to delay the next try."""
        count = self._failures[key] = self._failures.get(key, 0) + 1
        expected = isinstance(error, PdxError | OSError)
        log.error("failed", step=key, error=str(error), exc_info=None if expected else error)
        # A kill that keeps failing has an alert of its own. This one may not fit in the store yet.
        if count >= _FAILURES_TO_ALERT and not isinstance(error, ending.Unconfirmed):
            self._untold[key] = str(error) or type(error).__name__
            with suppress(Exception):
                await anyio.to_thread.run_sync(self._raise_stuck, key, error)
                if key != "pass":
                    del self._untold[key]
        if not self._stopping:
            await anyio.sleep(min(_COOL_DOWN_SECONDS * count, 5))

    def _raise_stuck(self, key: str, error: Exception) -> None:
        with self.box.store.write() as tx:
            self._alerted[key] = f"{_STUCK}:{type(error).__name__}:{tx.stamp[:10]}"
            alerts.raise_alert(
                tx,
                _STUCK,
                "The supervisor keeps failing at one step",
                f"The step {key!r} failed {_FAILURES_TO_ALERT} times in a row:\n\n{error}\n\n"
                "The supervisor carries on with the rest and keeps trying.\n"
                "For the details, run: pdx daemon logs\nTo check the set-up, run: pdx doctor",
                key=self._alerted[key],
            )
