"""A landing's check, run as the box would run it. Its far side serves nothing else."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from pdx.far_side.repos import arriving, copies
from pdx.far_side.request import Request
from pdx.workspace.landing.checking import Check

_under_way: set[Callable[[], None]] = set()


def run(request: Request) -> dict[str, Any]:
    try:
        with arriving.offered(request) as copy:
            copy = arriving.fill(request, copy)
            commit, settings = (
                request.args["filling"][""]["refs"]["head"],
                arriving.settings_of(request),
            )
            check = Check(
                request.paths, copy.repo, commit, settings, partial(arriving.fit_out, copy)
            )
            _under_way.add(check.stop)
            with arriving.until_dropped(request, check.stop):
                return asdict(check.start().result.result())
    finally:
        copies.clear(request.paths, request.args["owner"])


def stop(request: Request) -> None:
    for each in list(_under_way):
        each()


OPERATIONS = {"run": run, "stop": stop}
