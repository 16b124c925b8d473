"""The whole table of probes, from a War of an open box and from the check of her landing."""

import pytest

from tests.support import fagent, sandboxes
from tests.support.fagent import do, on
from tests.support.sandboxes.probes import CONTROLS, PROBES, TITLE, Dummies

pytestmark = pytest.mark.sandbox


@pytest.mark.parametrize("confined", [True, False], ids=["on", "off"])
def test_every_probe_is_refused_in_the_sandbox_and_succeeds_without_it(box, confined):
    assert len({probe.name for probe in PROBES}) == len(PROBES) >= 30
    with Dummies(box) as dummies:
        probes = ["sh", str(dummies.reports / "all")]
        work = (do("write", path="work.txt", text="{title}"), do("commit"))
        agents = fagent.install(
            box,
            on("execute", do("run", argv=[*probes, "run"]), *work, title="Probe"),
            on("execute", *work),
        )
        box.write_config("supervisor.toml", {"landing": {"check": [*probes, "check"]}})
        if confined:
            sandboxes.for_fagent(box, agents, write=[dummies.reports])
        box.run("pdx", "open", "--detach", env=dummies.env)
        there = ("--to", "execute", "--in", dummies.repo)
        other = box.wait_for_task(box.add(TITLE, *there, "--worktree"), "done")
        [theirs] = box.sql("SELECT path FROM worktrees WHERE scope_id = ?", other["scope_id"])
        dummies.aim(
            OTHER=theirs["path"],
            PANDORA=box.sql("SELECT id FROM runs WHERE agent_kind = 'pandora'")[0]["id"],
            TMUX_SOCKET=box.tmux("display-message", "-p", "#{socket_path}").strip(),
        )

        queued = box.json("pdx", "add", "Probe", *there, "--land", "--json")
        assert box.wait_for_task(queued["land"]["id"], "done", "failed")["status"] == "done"

        wrong = {
            f"{name}, from the {who}": said
            for who in ("run", "check")
            for table, expected in ((PROBES, not confined), (CONTROLS, True))
            for name, (got_through, said) in dummies.outcomes(who, table).items()
            if got_through != expected
        }
        assert wrong == {}
