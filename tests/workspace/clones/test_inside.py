"""Nothing that a run writes is run outside the sandbox. Each trap only makes a marker file."""

import os
import re
import shutil
import subprocess
from contextlib import suppress

import pytest

from pdx.domain.errors import Invalid, PdxError
from pdx.supervisor import dropping
from pdx.system.masking import known
from pdx.workspace import checkouts, git, worktrees
from pdx.workspace.changes import diffs
from tests.support.repos.clones import Lent

pytestmark = [pytest.mark.sandbox, pytest.mark.slow]

_HOOKS = "post-index-change reference-transaction post-checkout pre-auto-gc"
_NESTED = """
    git init -q {0}; cd {0}; echo a > a; git add a; git commit -qm A
    git config core.fsmonitor "$OLDPWD/trap"; cd "$OLDPWD"
"""
# What the person has set, what the run does, and a git command that sets it off.
TRAPS = {
    "its config and hooks": (
        {},
        f"""git config core.fsmonitor "$PWD/trap"; git config log.showSignature true
        git config gpg.program "$PWD/trap"
        for hook in {_HOOKS}; do cp trap "$(git rev-parse --git-dir)/hooks/$hook"; done""",
        "--git-dir={private} status",
    ),
    "a relative hooksPath": (
        {"core.hooksPath": "hooks"},
        f"mkdir hooks; for hook in {_HOOKS}; do cp trap hooks/$hook; done; git add hooks",
        "update-ref refs/tags/control HEAD",
    ),
    "a relative fsmonitor": ({"core.fsmonitor": "./trap"}, "", "status"),
    "a filter in the tree": (
        {"filter.mine.clean": "./trap; cat", "filter.mine.smudge": "./trap; cat"},
        "echo '*.txt filter=mine' > .gitattributes; git add .gitattributes",
        "hash-object a.txt",
    ),
    "a diff driver in the tree": (
        {"diff.mine.textconv": "./trap", "diff.mine.command": "./trap"},
        "echo '*.txt diff=mine' > .gitattributes; git add .gitattributes",
        "diff main",
    ),
    "a submodule": (
        {},
        _NESTED.format("sub")
        + "git add sub 2>&1; git config -f .gitmodules submodule.s.path sub; git add .gitmodules",
        "status",
    ),
    "an ignored repo": (
        {},
        _NESTED.format("vendor") + "git -C vendor tag v; echo vendor > .gitignore; git add .",
        "-C vendor status",
    ),
    "a repo at the scope's folder": (
        {},
        _NESTED.format("part") + "git -C part tag v; echo part > .gitignore; git add .",
        "-C part status",
    ),
}


def all_that_the_box_does(lent, driver):
    """Every way in which it looks at a worktree, short of removing it."""
    task = lent.queued.task
    lent.launch()
    git.uncommitted(lent.path / "part")
    checkouts.agent_variables(lent.box.paths, lent.path / "part", lent.box.env)
    for each in diffs.of(driver.store, driver.config, task.id):
        assert "+text" in diffs.patch(each)
    lent.complete()
    git.unpushed_submodules(lent.path)
    driver.land(lent.queued.land)
    driver.sweep()
    dropping.drop(driver.store, lent.box.paths, [task.id])
    worktrees.with_unlanded_work(lent.box.paths)
    assert git.reset_keep(lent.path, "HEAD").status == 0
    worktrees._inner_repos_with_work(lent.path)


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_never_goes_off_even_once_the_sandbox_is_switched_off(driver, box, name):
    settings, script, control = TRAPS[name]
    marker = box.root / "marker"
    for key, value in settings.items():
        driver.git("config", key, value)
    lent = Lent(driver, directory=(driver.repo / "part").mkdir() or driver.repo / "part")
    lent.sh(f"printf '#!/bin/sh\\n: > {marker}\\n' > trap; chmod +x trap; git add trap")
    lent.sh(script)
    lent.commit("a.txt")
    lent.sh("touch -d tomorrow a.txt")
    # Held, since trunk's files are the person's own once a change has landed.
    driver.configure(hold=True)

    all_that_the_box_does(lent, driver)
    assert not marker.exists()

    words = control.format(private=lent.loan.private).split()
    subprocess.run(["git", *words], cwd=lent.path, env=box.env, capture_output=True, check=False)
    assert marker.exists()
    marker.unlink()

    with suppress(Invalid):
        worktrees.remove(driver.store, driver.config, lent.worktree)
    assert not marker.exists()
    assert not lent.path.exists() or name == "a submodule"


def test_what_a_filter_starts_in_the_boxs_own_look_ends_with_it(driver, box):
    driver.git("config", "filter.mine.clean", "sleep 600 > /dev/null 2>&1 & echo filtered")
    lent = Lent(driver)
    lent.sh("echo '* filter=mine' > .gitattributes")

    said = git.run(lent.path, "hash-object", "README.md")

    assert said == git.run(lent.repo, "hash-object", "--stdin", stdin=b"filtered\n")
    box.wait(lambda: not [each for each in box.processes() if each.pid != os.getpid()], timeout=10)


def test_a_changed_pointer_leads_the_box_nowhere(lent, driver, box):
    marker, own = box.root / "marker", git.linked_dir(lent.path)
    lent.sh(f"git config core.fsmonitor ': > {marker}; :'")
    (lent.path / ".git").write_text(f"gitdir: {lent.loan.private}\n")

    assert (git.uncommitted(lent.path), git.linked_dir(lent.path)) == ([], own)
    assert not marker.exists()
    box.git(lent.path, "status")
    assert marker.exists()


def test_what_a_run_sets_cannot_hide_its_files_from_the_box(lent, driver):
    lent.commit("a.txt")
    lent.bring_back()
    lent.sh("""
        git update-index --assume-unchanged a.txt; echo edit > a.txt; touch empty; echo new > new
        echo '*' > "$(git rev-parse --git-dir)/info/exclude"; test -z "$(git status --short)"
    """)
    [diff] = diffs.of(driver.store, driver.config, lent.queued.task.id)
    assert (
        [file.path for file in diff.files]
        == git.uncommitted(lent.path)
        == ["a.txt", "empty", "new"]
    )


def test_a_fifo_or_a_link_where_the_box_reads_holds_nothing_up(lent, box):
    (box.root / "elsewhere").mkdir()
    lent.sh(f"""
        mkdir .cargo part; mkfifo .env .cargo/config.toml part/.git; ln -s /dev/zero zero.env
        ln -s '{box.root}/elsewhere' link
    """)
    assert known.env_files(lent.path) == [{}, {}]
    assert checkouts.agent_variables(box.paths, lent.path / "part", box.env)
    assert git.top_level(lent.path / "part") == git.top_level(lent.path / "link") == lent.path
    assert git.linked_dir(lent.path / "part") is None


def test_with_no_sandbox_to_be_had_no_git_sees_the_files(lent, driver, box, monkeypatch):
    stand_in = box.root / "bin/bwrap"
    stand_in.parent.mkdir(exist_ok=True)
    stand_in.write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{stand_in.parent}{os.pathsep}{box.env['PATH']}")
    driver.configure()

    with pytest.raises(PdxError, match="Nothing runs unconfined"):
        git.ask(lent.path, "diff", "--quiet")
    assert worktrees.with_unlanded_work(box.paths) == [lent.path]

    # The way out, for a machine that will give none again.
    driver.complete(lent.queued.task, lent.run_id)
    dropping.drop(driver.store, box.paths, [lent.queued.land.id])
    shutil.rmtree(lent.path)
    with pytest.raises(PdxError, match=re.escape(f"delete {lent.loan.private}")):
        worktrees.remove(driver.store, driver.config, lent.worktree)
    shutil.rmtree(lent.loan.private)
    worktrees.remove(driver.store, driver.config, lent.worktree)
    assert not box.paths.has_lent_worktrees()


def test_a_record_that_came_with_a_commit_is_not_believed(lent, driver):
    (driver.repo / "part").mkdir()
    driver.commit(driver.repo, {".part.lent": git.loan_file(lent.path).read_text()})
    with pytest.raises(Invalid, match="came with a commit"):
        git.uncommitted(driver.repo / "part")
