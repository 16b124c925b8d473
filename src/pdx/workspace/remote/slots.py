"""Room for a check on a host. A slot is a lock, so it holds over all of Hope's processes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pdx.remote import health, places
from pdx.remote.places import Place
from pdx.system.files import private_dir
from pdx.system.locks import is_locked, locked, try_lock
from pdx.system.paths import Paths

# This process's checks that wait. The first is nearest to the head of the queue.
_in_line: list[object] = []


@contextmanager
def one_of(paths: Paths, hosts: Sequence[Place], pause: Callable[[], None]) -> Iterator[Place]:
    """The host that is least busy. `pause` is called for as long as all are full, and may raise."""
    _in_line.append(ticket := object())
    try:
        while _in_line[0] is not ticket or (taken := _take(paths, hosts)) is None:
            pause()
    finally:
        _in_line.remove(ticket)
    try:
        yield taken[0]
    finally:
        os.close(taken[1])


def _take(paths: Paths, hosts: Sequence[Place]) -> tuple[Place, int] | None:
    folder = private_dir(places.folder(paths) / "checks")

    def slots(place: Place) -> list[Path]:
        return [folder / f"{place.name}.{count}" for count in range(place.settings.slots)]

    def strain(place: Place) -> tuple[bool, float]:
        is_failing = health.read(paths, place.name).is_failing
        return is_failing, sum(map(is_locked, slots(place))) / place.settings.slots

    with locked(folder):
        for place in sorted(hosts, key=strain):
            for slot in slots(place):
                if (held := try_lock(slot)) is not None:
                    return place, held
    return None
