"""Set-ups and checks in the sandbox."""

import os
import shutil
import sys

import pytest

from pdx.store.supervision import holdups
from pdx.workspace import checkouts
from pdx.workspace.landing import checking
from pdx.workspace.settings import settings_for
from tests.support.repos.checkouts import commit, named, virtualenv, write
from tests.support.repos.clones import Lent
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.sandbox, pytest.mark.slow]


def sh(script):
    return ["sh", "-ec", script]


def check_trunk(driver):
    settings = settings_for(driver.config, driver.repo)
    return checking.run(driver.box.paths, driver.repo, driver.git("rev-parse", "main"), settings)


def landed(driver, files="echo a > a.txt"):
    """A confined agent commits what this script writes. Returns its land task after Hope's turn."""
    lent = Lent(driver)
    lent.sh(f"{files}; git add -A; git commit -qm Change")
    lent.complete()
    return driver.land(lent.queued.land)


def test_they_use_git_and_what_they_are_given_and_leave_the_repo_alone(
    driver, box, confine, marker, monkeypatch
):
    commit(box, driver.repo, {".gitignore": ".env\nmade\n"})
    write(driver.repo, {".env": "API_TOKEN=dummy-8c1f2e7a9b3d\n"})
    driver.git("tag", "-am", "One", "v1")
    monkeypatch.setenv("DEPLOY_TOKEN", "dummy-of-the-box")
    setup = f"""
        git config core.hooksPath .husky/_; echo 'exit 0' > "$(git rev-parse --git-dir)/hooks/x"
        touch made {marker} "$TMPDIR/kept" "$XDG_CACHE_HOME/kept"
    """
    check = """
        cat .env; ls made "$TMPDIR/kept" "$XDG_CACHE_HOME/kept" >/dev/null
        git describe; git status --short; git config core.hooksPath; git tag mine; git branch mine
        echo $((PDX_PORT_LAST - PDX_PORT_FIRST)) "${DEPLOY_TOKEN-none}"
        test "$(git rev-parse --show-toplevel)" = "$PDX_TREE"
    """
    confine(setup=sh(setup), check=sh(check), copy_files=[".env"])
    before = (driver.repo / ".git/config").read_text(), driver.git("for-each-ref")
    verdict = check_trunk(driver)
    assert verdict.output == "API_TOKEN=[secret]\nv1\n.husky/_\n19 none\n"
    assert verdict.known.exact
    assert ((driver.repo / ".git/config").read_text(), driver.git("for-each-ref")) == before
    assert not marker.exists()
    assert not (driver.repo / ".git/hooks/x").exists()
    for folder in ("checkouts", "clones", "landing/*"):
        assert [each for each in box.paths.data.glob(f"{folder}/*") if each.is_dir()] == []


def test_a_set_ups_server_serves_the_check_and_nothing_outlives_the_checkout(driver, box, confine):
    serve = f"{sys.executable} -m http.server -b 127.0.0.1 $PDX_PORT_FIRST >/dev/null 2>&1 &"
    fetch = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"
    ask = f"{sys.executable} -c '{fetch}' http://127.0.0.1:$PDX_PORT_FIRST/README.md 2>/dev/null"
    hide = "env -i HOME=$HOME setsid sh -c 'trap \"\" TERM; sleep 600' &"
    confine(setup=sh(serve), check=sh(f"until {ask}; do sleep 0.1; done; {hide}"), check_seconds=90)
    verdict = check_trunk(driver)
    assert (verdict.passed, verdict.output.strip()) == (True, "A scratch repo.")
    assert [each for each in box.processes() if each.pid != os.getpid()] == []


def test_the_deadline_and_a_stop_end_it(driver, box, confine):
    confine(check=sh("trap '' TERM; sleep 600"), check_seconds=1)
    assert "timed out" in check_trunk(driver).summary
    assert named(box, "sleep") == []
    confine(check=sh("trap 'exit 0' TERM; sleep 600 & wait"))
    settings = settings_for(driver.config, driver.repo)
    check = checking.Check(box.paths, driver.repo, "main", settings).start()
    wait_until(lambda: named(box, "sleep"))
    check.stop()
    assert not check.result.result().passed
    assert named(box, "sleep") == []


@pytest.mark.parametrize("finder", [None, "__editable___shop_finder"])
def test_the_persons_virtualenv_is_lent_and_aimed_and_their_other_files_are_hidden(
    driver, box, confine, finder
):
    repo = driver.repo
    commit(box, repo, {"src/shop/__init__.py": "WHOSE = 'trunk'\n", ".gitignore": ".venv\nkey\n"})
    write(repo, {"src/shop/__init__.py": "WHOSE = 'theirs'\n", "key": "dummy"})
    virtualenv(repo / ".venv", repo / "src", finder)
    show = "$PDX_REPO/.venv/bin/python -c 'import shop, third; print(shop.WHOSE)'"
    confine(check=sh(f"{show}; test ! -e $PDX_REPO/key; ! touch $PDX_REPO/.venv/x 2>/dev/null"))
    verdict = check_trunk(driver)
    assert (verdict.output, verdict.known.exact) == ("trunk\n", True)

    confine({"read": [repo]}, check=sh(f"PYTHONPATH=$PDX_REPO/src {show}"))
    assert check_trunk(driver).outside == (str(repo / "src/shop/__init__.py"),)


def test_the_box_neither_runs_nor_follows_what_a_check_plants(driver, box, confine, marker):
    kept = box.home / "kept"
    write(kept, {"file": "dummy"})
    commit(box, driver.repo, {".gitignore": "ignored*\n"})
    driver.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    driver.git("commit", "-qm", "Add a submodule")
    plant = f"""
        arm() {{
          for key in core.fsmonitor filter.x.clean; do
            git -C $1 config $key "touch {marker}; cat"
          done
        }}
        git init -q module; echo '* filter=x' > module/.gitattributes; git -C module add -A
        git -C module commit -qm Start; touch module/.gitattributes; arm module; arm .
        git init -q ignored; arm ignored; touch ignored/a.py
        echo $PDX_REPO/.git > ignored/.git/commondir
        printf '%s\\0' $PWD/ignored/a.py $PWD/ignored/site-packages/a.py > $PDX_WATCH/imports
        mkdir -p ignored/site-packages/a.dist-info
        mkfifo ignored/site-packages/a.dist-info/direct_url.json
        rm -rf $PDX_WATCH/bytecode; ln -s / $PDX_WATCH/bytecode
        for at in . $TMPDIR $PDX_WATCH; do
          mkdir -p $at/ignored-deep/er; ln -s {kept} $at/ignored-deep/link
          chmod 0 $at/ignored-deep/er; chmod 500 $at/ignored-deep
        done
        ! rm .git 2>/dev/null
    """
    confine(setup=sh("mkdir .cargo; mkfifo .cargo/config .env"), check=sh(plant))
    verdict = check_trunk(driver)
    assert (verdict.passed, verdict.outside) == (True, ()), verdict.output
    assert not marker.exists()
    assert (kept / "file").read_text() == "dummy"
    assert list(box.paths.data.glob("landing/*/merge-*")) == []


def test_copy_files_goes_through_no_link_that_came_with_a_commit(driver, box, confine, marker):
    repo, secret = driver.repo, box.home / "secret"
    secret.write_text("dummy")
    (repo / ".env.taken").symlink_to(secret)
    driver.git("add", ".env.taken")
    driver.git("commit", "-qm", "Link")
    driver.git("switch", "-qc", "change")
    driver.git("rm", "-q", ".env.taken")
    (repo / ".env").symlink_to(marker)
    driver.git("add", ".env")
    candidate = commit(box, repo, {".gitignore": ".env*\n"})
    driver.git("switch", "-q", "main")
    write(repo, {".env": "A=1\n", ".env.local": "B=2\n"})
    confine(check=sh("cat .env.*"), copy_files=[".env*"])
    verdict = checking.run(box.paths, repo, candidate, settings_for(driver.config, repo))
    assert verdict.output == "B=2\n"
    assert not marker.exists()


def test_a_failure_names_the_path_to_add_and_the_landing_goes_on_once_it_is(driver, box, confine):
    write(box.home, {"data/rates.csv": "1\n", ".ssh/id_dummy": "dummy\n"})
    check = sh("cat ~/.ssh/id_dummy || true; cat ~/data/rates.csv")
    confine(check=check)
    land = landed(driver)
    [alert] = box.alerts()
    assert '`read = ["~/data/rates.csv"]` under [sandbox]' in alert["body"]
    assert land.status == "queued"

    confine({"read": ["~/data/rates.csv"]}, check=check)
    driver.review()
    driver.drain()
    assert driver.result(land)["check"] == "checked"


def test_a_verdict_counts_only_under_the_sandbox_that_it_was_reached_in(driver, confine):
    def mark():
        return checking.check_mark(settings_for(driver.config, driver.repo))

    marks = [mark()]
    for sandbox in ({}, {"write": ["~/shared"]}, {"network": "model"}):
        confine(sandbox)
        marks.append(mark())
    assert len(set(marks)) == 4
    confine({"roles": ["war"]})
    assert mark() == marks[1]
    driver.configure({"sandbox": {"enabled": False, "read": ["~/a"]}})
    assert mark() == marks[0]


def test_with_no_sandbox_the_landing_waits_and_then_goes_on(
    driver, box, confine, marker, monkeypatch
):
    refuse, bwrap = box.root / "refuse", box.root / "bin/bwrap"
    script = f"test -e {refuse} && echo 'bwrap: No permissions' >&2 && exit 1"
    write(box.root, {"bin/bwrap": f'#!/bin/sh\n{script}\nexec {shutil.which("bwrap")} "$@"\n'})
    monkeypatch.setenv("PATH", f"{bwrap.parent}:{box.env['PATH']}")
    driver.configure(check=sh(f"touch {marker}"))
    lands = [driver.finished(name, {name: "text\n"}) for name in "ab"]
    confine(check=sh(f"touch {marker}"), mend=2)
    # It has worked, so the box has no cause to try it beforehand.
    assert check_trunk(driver).passed
    refuse.touch()
    driver.drain()
    assert [(each.status, each.attempts) for each in map(driver.task, lands)] == [("queued", 0)] * 2
    assert [each["title"] for each in box.alerts()] == ["The sandbox cannot be started"]

    refuse.unlink()
    with driver.store.write() as tx:
        holdups.review(tx, holdups.key("sandbox"), still_there=False, first_wait=1)
    driver.drain()
    assert [driver.result(each)["check"] for each in lands] == ["checked"] * 2
    assert not marker.exists()


def test_a_worktrees_set_up_is_confined_and_its_agent_finds_what_it_made(
    driver, box, confine, marker
):
    commit(box, driver.repo, {".gitignore": "made\n"})
    confine(setup=sh(f"touch made {marker}; sleep 600 &"))
    lent = Lent(driver)
    assert lent.sh("ls made; git status --short") == "made"
    assert not marker.exists()
    assert len(named(box, "sleep")) == 1
    checkouts.stop_all(box.paths)
    assert named(box, "sleep") == []
