"""A person goes through finished work with Greed."""

from tests.support import fagent
from tests.support.fagent import do, on, on_message


def test_a_review_waits_for_its_work_and_then_for_the_person(box):
    repo = box.repo()
    agents = fagent.install(
        box,
        on("execute", do("wait", path=box.root / "go"), do("write", path="a.txt"), do("commit")),
        on("review", do("run", argv=["git", "show", "HEAD:a.txt"]), do("hold")),
        on_message("approved", do("complete"), role="greed"),
    )
    box.open()
    work = box.add("Write it", "--to", "execute", "--in", repo)
    review = box.add("Check it", "--to", "review", "--in", repo, "--after", work)
    agents.wait_for("claim", task_id=work)
    assert agents.log(role="greed") == []

    (box.root / "go").touch()

    run = agents.wait_for("hold", task_id=review)["run_id"]
    (session,) = set(box.sessions()) - {"pdx--daemon", "pdx--pandora"}
    assert session.startswith("pdx--greed__")
    box.run("pdx", "tell", run, "approved")
    assert box.wait_for_task(review, "done")["attempts"] == 1
    box.wait(lambda: session not in box.sessions(), "Greed to leave")
    assert box.alerts() == []
