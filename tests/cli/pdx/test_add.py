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
