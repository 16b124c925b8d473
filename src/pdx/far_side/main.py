"""`pdx host serve`, `keep` and `attach`, which only a box runs, and only on a host."""

import os
from importlib import import_module

from pdx.remote import KEEPER_VARIABLE

_JOBS = {"serve": "server", "keep": "keeper", "attach": "attaching"}


def run(job: str, args: list[str]) -> int:
    module = "handover" if job == "serve" and KEEPER_VARIABLE in os.environ else _JOBS[job]
    return int(import_module(f"pdx.far_side.{module}").main(*args))
