"""What the box makes of a far side's runs and answers, beyond the contract of hosts."""

import pytest

from pdx.domain.errors import ProcessError
from pdx.remote.dialling import Line
from tests.support.hosts import runs
from tests.support.hosts.grounds import SshGround
from tests.support.hosts.nearby import Nearby
from tests.support.waiting import wait_until


def test_odd_transcripts_an_odd_answer_and_a_run_that_is_given_up(box, monkeypatch):
    box.write_config("supervisor.toml", {"limits": {"run_log_bytes": 100_000}})
    with SshGround(Nearby, box, "afk") as ground:
        host = ground.host
        process = ground.process(ground.start("exec sleep 600").pid)
        site = host.site(ground.place, "run_a")
        line, ours = site.line, box.paths.run_files("run_a").harness_home / "sessions"
        (theirs := ground.files().harness_home / "sessions").mkdir(parents=True)

        (theirs / "a.jsonl").write_text("{}\n")
        wait_until((ours / "a.jsonl").exists)
        (theirs / "a.jsonl").unlink()
        (theirs / "a.jsonl").mkdir()
        (theirs / "a.jsonl/b.jsonl").write_text("{}\n")
        for long in ("c.jsonl", "d.jsonl"):
            (theirs / long).write_text("{}\n" * 50_000)
            wait_until(lambda it=ours / long: it.exists() and it.stat().st_size == 150_000)
        assert site.line is line

        with monkeypatch.context() as patch:
            patch.setattr(Line, "ask", lambda *_: {"sent": 0})
            with pytest.raises(ProcessError, match="no proper `stopped`"):
                host.stop_at(site, "run_a", 0)

        # Its link is up again by the time that the supervisor ends it.
        host.give_up("run_a")
        assert host.stop("run_a", 0)
        host.clear("run_a")
        assert runs(process)
        assert (theirs / "c.jsonl").exists()
        assert site.take_strays() == {"run_a"}
