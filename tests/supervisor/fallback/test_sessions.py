"""When a session that stands in for another harness is told that it could go back."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from pdx.config.load import load
from pdx.domain.launches import Verdict
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.store.supervision import pauses, setbacks
from pdx.supervisor.fallback import sessions

TROUBLES = {
    "limit": lambda tx: setbacks.harness_refused(tx, "claude", Verdict("limit"), 60),
    "login": lambda tx: setbacks.harness_refused(tx, "claude", Verdict("login"), 60),
    "missing": lambda tx: setbacks.harness_unfit(tx, "claude", "missing", "Gone", "Gone.", 60),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_pause_that_runs_out_is_an_end_only_to_a_limit(box, trouble):
    box.write_config("agents.toml", 'harness.use = ["claude", "pi"]')
    box.run("pdx", "init")
    config = load(box.paths)
    seen_from = SimpleNamespace(config=config, env={})
    where = {"scope_id": "global", "cwd": box.root, "session_id": "s", "session_log_path": "log"}
    with closing(Store(box.paths.database, lambda: config.rules)) as store, store.write() as tx:
        run = runs.upsert(tx, agent="pandora", mode="hitl", harness_kind="pi", **where)
        TROUBLES[trouble](tx)
        tx.run("UPDATE pauses SET until = since")
        assert bool(sessions.alternative(seen_from, tx, run, set())) == (trouble == "limit")
        # With its own paused, it has nothing to lose.
        assert sessions.alternative(seen_from, tx, run, {pauses.harness_key("pi")})
        pauses.resume(tx, pauses.harness_key("claude"))
        assert sessions.alternative(seen_from, tx, run, set())
