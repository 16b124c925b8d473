"""Code from the tree that git runs for Hope. Each tries to make a marker, and to judge."""

import shutil
import sys

import pytest

from tests.support.repos.checkouts import commit, write
from tests.support.repos.clones import Lent
from tests.support.repos.team import Team

pytestmark = [pytest.mark.sandbox, pytest.mark.slow]

# git's long-running protocol, for a filter that changes nothing.
PROCESS_FILTER = """\
import sys
def lines():
    while size := int(sys.stdin.buffer.read(4) or sys.exit(), 16):
        yield sys.stdin.buffer.read(size - 4)
def say(*packets):
    sys.stdout.buffer.write(b"".join(b"%04x%b" % (len(p) + 4, p) for p in packets) + b"0000")
    sys.stdout.buffer.flush()
[*lines()], say(b"git-filter-server", b"version=2")
[*lines()], say(b"capability=clean", b"capability=smudge")
while True:
    asked, content = [*lines()], [*lines()]
    change = bytes.upper if b"smudge" in asked[0] else bytes.lower
    say(b"status=success"), say(*map(change, content)), say()
"""


@pytest.fixture
def script(marker, monkeypatch):
    """A script that makes the marker if it can, and fails if it is given the box's logins."""
    monkeypatch.setenv("GH_TOKEN", "dummy-token")
    monkeypatch.setenv("SSH_AUTH_SOCK", str(marker.with_name("dummy-agent")))
    first = f'touch {marker}\ntest -z "$GH_TOKEN$SSH_AUTH_SOCK" || test -e ~/.gitconfig || exit 9'
    return lambda body="": f"#!/bin/sh\n{first}\n{body}\n"


def finished(driver, files, title="Change"):
    """As a confined agent who skips the git hooks. Returns the land task."""
    lent = Lent(driver, title)
    write(lent.path, files)
    lent.sh("git add -A; git -c core.hooksPath=/dev/null commit -qm Change")
    lent.complete()
    return lent.queued.land


def why_failed(driver, land):
    assert driver.land(land).status == "failed"
    return driver.box.alerts()[-1]["body"]


@pytest.mark.parametrize(
    ("method", "hook"), [("merge", "pre-merge-commit"), ("squash", "pre-commit")]
)
def test_the_hooks_of_a_commit_judge_the_staged_change(
    driver, box, confine, script, marker, method, hook
):
    judge = "git diff --cached --name-only | grep -q bad && cat bad && exit 1; exit 0"
    hooks = {
        f".githooks/{hook}": script(judge),
        ".githooks/commit-msg": script('echo "Judged-by: $(cat a.txt)" >> "$1"'),
        **{
            f".githooks/{name}": script() for name in ("post-checkout", "post-merge", "post-commit")
        },
        ".githooks/reference-transaction": script(),
        ".githooks/post-index-change": script(),
    }
    commit(box, driver.repo, hooks)
    driver.git("config", "core.hooksPath", ".githooks")
    confine(method=method, check=["true"])
    assert "It is bad" in why_failed(driver, finished(driver, {"bad": "It is bad\n"}))
    assert driver.land(finished(driver, {"a.txt": "the tree\n"})).status == "done"
    assert "Judged-by: the tree" in driver.git("log", "-1", "--format=%B")
    assert not marker.exists()

    driver.configure(method=method)
    assert driver.land(driver.finished(files={"b.txt": "b\n"})).status == "done"
    assert marker.exists()


@pytest.mark.parametrize(
    "install",
    [
        "mkdir _; cp judge _/pre-commit; touch pre-commit; git config core.hooksPath _",
        'printf "#!/bin/sh\\nexec ./judge\\n" > "$(git rev-parse --git-path hooks)/pre-commit"; '
        'chmod +x "$(git rev-parse --git-path hooks)/pre-commit"',
    ],
    ids=["as husky", "as pre-commit"],
)
def test_a_hook_that_only_the_set_up_installs_judges_too(
    driver, box, confine, script, marker, install
):
    files = {"judge": script("! cat bad"), ".gitignore": "_\npre-commit\n"}
    commit(box, driver.repo, files)
    confine(method="squash", setup=["sh", "-ec", install])
    assert "It is bad" in why_failed(driver, finished(driver, {"bad": "It is bad\n"}))
    assert driver.land(finished(driver, {"a.txt": "a\n"})).status == "done"
    assert not marker.exists()
    assert "hooks" not in (driver.repo / ".git/config").read_text().lower()


def test_a_hook_cannot_change_what_is_committed_or_aim_the_message_at_a_file(
    driver, box, confine, git_hook
):
    (box.home / "secret").write_text("dummy secret\n")
    git_hook("pre-commit", "echo more > more; git add more")
    git_hook("commit-msg", f'ln -sf {box.home}/secret "$1"')
    confine(method="squash")
    driver.land(finished(driver, {"a.txt": "a\n"}))
    assert "dummy secret" not in driver.git("log") + str(box.alerts())
    git_hook("commit-msg", "true")
    assert driver.land(finished(driver, {"b.txt": "b\n"})).status == "done"
    assert "more" not in driver.git("ls-files").split()


def test_pre_push_judges_exactly_what_is_pushed(driver, box, confine, script, marker, git_hook):
    judge = 'read -r _ commit _; test "$1" = origin && git diff --exit-code $commit && ! cat bad'
    commit(box, driver.repo, {"tests": script(judge)})
    team = Team(box, driver.repo)
    git_hook("pre-push", 'exec ./tests "$@"')
    confine(push=True)
    assert "It is bad" in why_failed(driver, finished(driver, {"bad": "It is bad\n"}))
    assert driver.land(finished(driver, {"a.txt": "a\n"})).status == "done"
    assert team.files() == ["README.md", "a.txt", "tests"]
    assert not marker.exists()


def test_large_files_are_uploaded_from_outside(driver, box, confine, marker, git_hook, monkeypatch):
    lfs = f'#!/bin/sh\ntest "$GIT_LFS_SKIP_PUSH" || echo "$1 $2 $(wc -l)" >> {marker}\n'
    write(box.root, {"bin/git-lfs": lfs})
    monkeypatch.setenv("PATH", f"{box.root / 'bin'}:{box.env['PATH']}")
    Team(box, driver.repo)
    driver.git("config", "filter.lfs.clean", "git-lfs clean -- %f")
    git_hook("pre-push", 'git lfs pre-push "$@"')
    confine(push=True)
    assert driver.land(finished(driver, {"a.txt": "a\n"})).status == "done"
    assert marker.read_text().split() == ["pre-push", "origin", "1"]


def test_a_merge_driver_in_the_tree_merges(driver, box, confine, script, marker):
    name = "it's $(touch odd) 100%.list"
    merge = script('sort -u "$1" "$2" -o "$1"; echo "$3" >> "$1"')
    commit(box, driver.repo, {"merge": merge, ".gitattributes": "*.list merge=both\n", name: "a\n"})
    driver.git("config", "merge.both.driver", "./merge %A %B %P")
    confine()
    land = finished(driver, {name: "a\nc\n"})
    commit(box, driver.repo, {name: "a\nb\n"})
    assert driver.land(land).status == "done"
    assert (driver.repo / name).read_text() == f"a\nb\nc\n{name}\n"
    assert not marker.exists()


@pytest.mark.parametrize("kind", ["each file", "process"])
def test_a_filter_in_the_tree_fills_each_checkout(driver, box, confine, script, marker, kind):
    name = f"it's $(touch $(echo {str(marker).replace('/', '_')} | tr _ '\\57')).up"
    files = {
        ".filter": script(f'test "$3" && exec tr "$1" "$2"; exec {sys.executable} -I .filter.py'),
        ".filter.py": PROCESS_FILTER,
        ".gitattributes": "*.up filter=up\n",
    }
    commit(box, driver.repo, {**files, "old.up": "old\n"})
    keys = {"smudge": "./.filter a-z A-Z %f", "clean": "./.filter A-Z a-z %f"}
    for key, value in ({"process": "./.filter"} if kind == "process" else keys).items():
        driver.git("config", f"filter.up.{key}", value)
    confine(check=["sh", "-c", 'test "$(cat *.up)" = "$(printf "NEW\\nOLD")"'])
    land = driver.land(finished(driver, {name: "NEW\n"}))
    assert driver.result(land)["check"] == "checked"
    assert (driver.repo / name).read_text() == "NEW\n"
    assert driver.git("show", f"main:{name}") == "new"
    assert not marker.exists()


def test_the_hooks_of_the_persons_checkout_cannot_change_it(driver, box, confine, script, marker):
    repo, said = driver.repo, box.root / "said"
    said.touch()
    refuse = "test $1 = prepared && grep -q heads/main && test -e frozen && exit 1; exit 0"
    hooks = {
        "hooks/post-merge": script(f"touch planted .git/planted; cat a.txt >> {said}"),
        "hooks/reference-transaction": script(refuse),
        "hooks/fsmonitor": script(),
    }
    commit(box, repo, hooks)
    shutil.rmtree(repo / ".git/hooks", ignore_errors=True)
    (repo / ".git/hooks").mkdir()
    for name in ("post-merge", "reference-transaction"):
        (repo / ".git/hooks" / name).symlink_to(f"../../hooks/{name}")
    driver.git("config", "core.fsmonitor", "hooks/fsmonitor")
    confine({"write": [said]})
    land = finished(driver, {"a.txt": "a\n"})
    (repo / "frozen").touch()
    assert driver.land(land).status == "queued"
    (repo / "frozen").unlink()
    driver.review()
    driver.drain()
    assert (driver.task(land).status, said.read_text()) == ("done", "a\n")
    assert list(repo.rglob("planted")) == []
    assert not marker.exists()
    assert list(box.paths.data.glob("sandbox/stand-ins/*")) == []
