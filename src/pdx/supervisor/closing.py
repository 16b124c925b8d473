"""Ending every run, for `pdx close`, and whatever a stopping supervisor still waits for."""

from concurrent.futures import ThreadPoolExecutor

from pdx.domain.errors import PdxError, ProcessError
from pdx.domain.launches import Launch
from pdx.hosts.protocol import Host
from pdx.store.supervision import launches
from pdx.supervisor import ending
from pdx.supervisor.box import Box
from pdx.system import children

_THREADS = 32


def end_all(box: Box) -> None:
    """End every run that the box started. Held tasks go back to the queue at no cost."""
    try:
        _end_on_record(box)
    except PdxError:
        # A store that is full, locked or damaged must not keep agents running.
        _stop_off_record(box)
        raise


def _end_on_record(box: Box) -> None:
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

    with ThreadPoolExecutor(_THREADS) as pool:
        problems = list(dict.fromkeys(filter(None, pool.map(end, current))))
    if problems:
        raise ProcessError(f"{' '.join(problems[:3])} Run `pdx close` again, or `pdx doctor`.")


def _stop_off_record(box: Box) -> None:
    found: dict[str, Host] = {}
    hosts = list(box.hosts.values())
    if box.paths.tracks_remote_runs():
        hosts.append(box.remote_runs)
    for host in hosts:
        for run_id in host.running():
            found.setdefault(run_id, host)
    grace = box.settings.stop_grace_seconds
    with ThreadPoolExecutor(_THREADS) as pool:
        for run_id, host in found.items():
            pool.submit(host.stop, run_id, grace)


def give_up(box: Box) -> None:
    """Kill the commands that this process waits for, since nothing will keep their deadlines."""
    box.given_up.set()
    hosts = [*box.hosts.values(), *filter(None, [getattr(box.hosts, "remote_if_made", None)])]
    children.kill_all(spare=lambda argv: any(host.is_helper(argv) for host in hosts))
