"""`pdx host serve`, `keep` and `attach`, which only a box runs, and only on a host."""

from importlib import import_module

_JOBS = {"serve": "server", "keep": "keeper", "attach": "attaching"}


def run(job: str, args: list[str]) -> int:
    return int(import_module(f"pdx.far_side.{_JOBS[job]}").main(*args))
