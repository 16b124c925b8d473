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
        ("echo Body | pdx add Typed --stdin", True),
        ("timeout --foreground 60 pdx add Typed", True),
        ("sh ../script.sh", False),
        ("sh ../limited.sh", False),
        ("python ../script.py", False),
        ("python ../through_a_shell.py", False),
        ("python ../detached.py", False),
    ],
)
def test_at_a_terminal_add_means_this_repo_and_from_a_script_it_does_not(cli, box, line, in_repo):
    repo = box.repo()
    (repo / "src").mkdir()
    (repo / "script.sh").write_text("pdx add Typed\ntrue\n")
    (repo / "limited.sh").write_text("timeout 60 pdx add Typed\ntrue\n")
    run = "import subprocess; subprocess.run(['pdx', 'add', 'Typed']{})"
    (repo / "script.py").write_text(run.format(""))
    (repo / "detached.py").write_text(run.format(", start_new_session=True"))
    (repo / "through_a_shell.py").write_text("import os; os.system('pdx add Typed; true')")
    box.tmux("new-session", "-d", "-c", repo / "src", "sh", "-i")
    box.tmux("send-keys", line, "Enter")
    [task] = box.wait(lambda: box.sql("SELECT scope_id FROM tasks"), "the task")
    assert task["scope_id"] == (f"repo:{repo}" if in_repo else "global")


def test_status_shows_priority_and_what_starts_next(cli, box):
    for number in range(12):
        cli.run("pdx", "add", f"Usual {number}")
    cli.run("pdx", "add", "Urgent", "--priority", "5")
    planned = cli.json("pdx", "status", "--json")["planned"]
    assert {row["title"]: row["priority"] for row in planned if "priority" in row} == {"Urgent": 5}
    box.tmux("new-session", "-d", "-s", "small", "-x", "80", "-y", "12", "pdx status; read _")
    box.wait(lambda: "Not shown" in box.screen("small"), "the overview")
    assert "[priority 5] Urgent" in box.screen("small")
