"""Keeps a watch on each host that config names, or that still has a run of this box's."""

from contextlib import suppress

import anyio

from pdx.domain.errors import PdxError
from pdx.remote import places
from pdx.remote.places import Place
from pdx.supervisor.box import Box
from pdx.supervisor.remote.watching import Watch

_REVIEW_SECONDS = 0.5


async def serve(box: Box) -> None:
    watches: dict[str, Watch] = {}
    try:
        while True:
            await anyio.to_thread.run_sync(_review, box, watches, abandon_on_cancel=True)
            await anyio.sleep(_REVIEW_SECONDS)
            await box.changes.wait()
    finally:
        for watch in watches.values():
            watch.stop()


def _review(box: Box, watches: dict[str, Watch]) -> None:
    configured = {place.key: place for place in places.configured(box.config).values()}
    wanted = _of_tracked_runs(box) | configured
    for key in watches.keys() - wanted.keys():
        (watch := watches.pop(key)).stop()
        box.remote_runs.leave(watch.place)
    new = {key: Watch(box, wanted[key], key in configured) for key in wanted.keys() - watches}
    watches |= new
    for key, watch in watches.items():
        watch.place, watch.is_configured = wanted[key], key in configured
        others = (each for each in watches.values() if each is not watch)
        watch.namesakes = [each for each in others if each.place.name == watch.place.name]
    for watch in new.values():
        watch.start()


def _of_tracked_runs(box: Box) -> dict[str, Place]:
    found = {}
    for run_id in box.remote_runs.running():
        with suppress(PdxError):
            if remote := box.remote_runs.record(run_id):
                found[remote.place.key] = remote.place
    return found
