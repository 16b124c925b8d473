"""Ending every run, for `pdx close`."""

from concurrent.futures import ThreadPoolExecutor

from pdx.domain.errors import PdxError, ProcessError
from pdx.domain.launches import Launch
from pdx.store import launches
from pdx.supervisor import ending
from pdx.supervisor.box import Box


def end_all(box: Box) -> None:
    """End every run that the box started. Held tasks go back to the queue at no cost."""
    with box.store.read() as tx:
        current = launches.current(tx)

    def end(launch: Launch) -> str | None:
        try:
            ending.end(box, launch, "pdx_close")
        except (PdxError, OSError) as error:
            return str(error)
        finally:
            box.store.close()
        return None

    with ThreadPoolExecutor(32) as pool:
        problems = [problem for problem in pool.map(end, current) if problem]
    if problems:
        raise ProcessError(f"{' '.join(problems[:3])} Run `pdx close` again, or `pdx doctor`.")
