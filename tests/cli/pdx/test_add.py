import pytest


@pytest.mark.parametrize(
    ("branch", "flags", "warned"),
    [("main", [], False), ("feature", [], True), ("feature", ["--land"], False)],
)
def test_add_warns_at_once_of_what_the_trunk_guard_will_refuse(cli, box, branch, flags, warned):
    repo = box.repo()
    box.git(repo, "switch", "-C", branch)
    done = cli.run("pdx", "add", "Fix it", "--in", repo, *flags)
    assert done.stdout.startswith("Queued task_")
    assert ("is on feature, not on its trunk, main" in done.stderr) is warned
    assert bool(done.stderr) is warned


def test_add_warns_of_a_directory_that_is_no_repo(cli, box):
    assert "not a git repository" in cli.run("pdx", "add", "Fix it", "--in", box.home).stderr


@pytest.mark.parametrize(
    ("line", "in_repo"),
    [
        ("pdx add Typed", True),
        ("pdx add Typed --stdin < ../README.md", True),
        ("pdx add Typed --global", False),
        ("pdx add Typed --to escalate", False),
        ("pdx add Typed | cat", False),
        ("sh ../script.sh", False),
    ],
)
def test_at_a_terminal_add_means_this_repo_and_from_a_script_it_does_not(cli, box, line, in_repo):
    repo = box.repo()
    (repo / "src").mkdir()
    (repo / "script.sh").write_text("pdx add Typed\ntrue\n")
    box.tmux("new-session", "-d", "-c", repo / "src", "sh", "-i")
    box.tmux("send-keys", line, "Enter")
    [task] = box.wait(lambda: box.sql("SELECT scope_id FROM tasks"), "the task")
    assert task["scope_id"] == (f"repo:{repo}" if in_repo else "global")
