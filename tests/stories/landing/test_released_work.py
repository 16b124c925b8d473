"""Work that the release queued, ran or landed can be steered like any other."""

from tests.stories.landing.test_hold import assert_at_rest, wait_until_held
from tests.support import fagent
from tests.support.fagent import do, on

WRITE = [do("write", path="{title}"), do("commit")]


def test_each_state_that_the_release_left_is_steered(box, release):
    repo = box.repo()
    fagent.install(
        box,
        on("triage", do("enqueue", capability="execute", flags=["--worktree", "--land"])),
        on("execute", *WRITE, do("fail"), title="broken"),
        on("execute", *WRITE),
        python=release.python,
    )

    def add(title, *flags):
        return box.json(release.pdx, "add", title, "--in", repo, *flags, "--json")["task"]["id"]

    box.run(release.pdx, "open", "--detach")
    landed, broken = add("landed"), add("broken")
    box.wait(lambda: (repo / "landed").exists() and box.alerts(), "a landing and a failure")
    box.wait(lambda: box.sql("SELECT 1 FROM tasks WHERE capability = 'land' AND status = 'done'"))
    direct = add("direct", "--to", "execute")
    box.wait_for_task(direct, "done")
    box.run(release.pdx, "close")
    queued = add("queued", "--to", "execute", "--land")
    fagent.install(box, on("execute", *WRITE))

    assert "added     landed" in box.run("pdx", "diff", landed, "--stat").stdout
    assert "added     direct" in box.run("pdx", "diff", direct, "--stat").stdout
    assert "Kept 1 commit" in box.run("pdx", "task", "drop", broken).stdout
    box.run("pdx", "task", "edit", queued, "--title", "edited", "--priority", "2", "--hold")
    box.run("pdx", "undo", landed)
    box.run("pdx", "undo", direct)
    box.open()
    box.run("sh", "-c", wait_until_held(box)[0]["command"])
    box.run("pdx", "land", broken)

    assert_at_rest(box)
    assert box.git(repo, "ls-files").split() == ["README.md", "broken", "edited"]
