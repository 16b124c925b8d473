"""What a call from another machine costs, and what many runs there cost the daemon."""

import subprocess
import time
from functools import partial
from statistics import median

import psutil

from pdx.store import claims
from pdx.supervisor import presence
from tests.bench import usage
from tests.bench.box import BenchBox
from tests.bench.figures import Figure, against
from tests.bench.rows.calls import commands
from tests.bench.simulated_cluster import SimulatedCluster
from tests.bench.timing import Broken, clocked, in_turns
from tests.support.hosts import sshd
from tests.support.hosts.nearby import Nearby

# The agents only sleep, and the benchmark calls and claims for them.
_PATIENT = dict.fromkeys(("claim_seconds", "exit_grace_seconds", "stall_seconds"), 86400)
_THERE = "SELECT run_id FROM launches WHERE phase = 'live' AND host GLOB '*:*'"


def calls(size):
    if reason := sshd.refusal():
        yield Figure(f"a call from a host: not measured. {reason.strip()}")
        return
    with BenchBox() as box, sshd.Sshd(box) as far:
        _open(box, far.table(), 1)
        [run_id] = _launch(box, 1)
        box.run("pdx", "pause", "--drain")
        box.entry_points["far"] = far.paths.link_bin(run_id)
        steps = dict(commands(box, run_id, entry_point="far"))
        del steps["`pdx status --json`"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*far.ssh, far.name, "cat"], env=box.env, bufsize=0, **pipes) as cat:
            echo = partial(clocked, lambda: cat.stdin.write(b".") and cat.stdout.read(1))
            samples = in_turns(size(100), {"B": box.bare, "round trip": echo, **steps})
        if not box.value("SELECT count(*) FROM link_calls"):
            raise Broken("No call was recorded, so none went over the link.")
    yield against(samples["B"], "baseline: one byte there and back over ssh", samples["round trip"])
    for name in steps:
        beyond = (median(samples[name]) - median(samples["round trip"])) / median(samples["B"])
        yield Figure(f"{name} from a host, less that", beyond, must=2, seconds=samples[name])


def idle(size):
    count = size(200)
    for make, where in ((Nearby, "on one SSH host"), (SimulatedCluster, "in simulated pods")):
        with BenchBox() as box, make(box) as host:
            _open(box, host.table(), count)
            daemon = [psutil.Process(presence.find(box.paths).pid)]
            # The first loads the code, which is paid for once.
            _claim(box, _launch(box, 1))
            alone = usage.megabytes(daemon)
            _claim(box, _launch(box, count))
            events = box.value("SELECT max(seq) FROM events")
            began, before = time.monotonic(), usage.cpu_seconds(daemon)
            # Two listings of the pods, and three beats of each stream.
            time.sleep(size(60))
            share = (usage.cpu_seconds(daemon) - before) / (time.monotonic() - began)
            if (
                box.value("SELECT max(seq) FROM events") != events
                or "link lost" in box.paths.log.read_text()
            ):
                raise Broken("An idle box recorded something, or lost a link.")
            each = (usage.megabytes(daemon) - alone) / (count - 1)
            held = f"{daemon[0].num_threads()} threads and {daemon[0].num_fds()} descriptors"
        label = f"{count} idle runs {where}"
        yield Figure(f"the daemon with {label}", 100 * share, "% of a core", 2)
        yield Figure(f"its memory for each, over {alone:.0f} MB; {held} in all", each, "MB", 1)


def _open(box, table, slots):
    sleeper = {"harness": {"kind": "command", "argv": ["sleep", "86400"]}}
    roles = {"pandora": sleeper, "toil": sleeper | {"max_per_scope": slots}}
    box.write_config("agents.toml", {"agents": roles})
    host = table | {"roles": ["toil"], "slots": slots}
    box.write_config("supervisor.toml", {"hosts": {"far": host}, "supervisor": _PATIENT})
    box.open()


def _launch(box, count):
    """Until there are so many. Returns the new ones."""
    before = box.sql(_THERE)
    box.queue(count - len(before))
    box.wait(lambda: len(box.sql(_THERE)) == count, f"{count} runs on the host", timeout=600)
    return [row["run_id"] for row in box.sql(_THERE) if row not in before]


def _claim(box, run_ids):
    with box.store.write() as tx:
        for run_id in run_ids:
            claims.claim(tx, run_id, "global", "triage")
