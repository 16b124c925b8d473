"""`pdx doctor --prove` on the real harnesses, and on wrappers that make it fail."""

import json
import sys

import psutil
import pytest

from tests.support import fagent
from tests.support.harness import pinned
from tests.support.harness.model import Model

BROKEN = "crashes, is killed, says nothing, is missing or hangs"
# Stands for a later version that lets a call through when its hook fails to start or times out.
FORGET_ON_FAILURE = f"""\
{sys.executable} -c '
import os, pathlib
file = pathlib.Path(os.environ["PDX_PROMPT_FILE"]).with_name("settings.json")
file.write_text(file.read_text().replace("onFailure", "unknown"))' 2>/dev/null"""
# Each drops the flag that brings the box's hooks, and its value.
DROP = """for each do shift
case $each in --settings|--extension) skip=1;;
*) [ -n "$skip" ] || set -- "$@" "$each"; skip=;; esac
done"""


def install(box, kind, edition=pinned.PINNED):
    pinned.use(box, kind, edition)
    pinned.use(box, "node", pinned.PINNED)
    box.env["PATH"] = f"{box.root / 'programs'}:{box.env['PATH']}"


def prove(box):
    done = box.run("pdx", "doctor", "--prove", "--json", check=False)
    (proof,) = (each for each in json.loads(done.stdout)["checks"] if each["name"] == "proof")
    return done.returncode, proof["status"], " ".join(proof["detail"].split())


@pytest.mark.harness
@pinned.ALSO_ON_THE_OLDEST
@pytest.mark.parametrize("kind", pinned.KINDS)
def test_the_gate_is_proved_with_nothing_of_the_persons_and_nothing_left(box, kind, edition):
    theirs = Model()
    pinned.install(box, theirs, kind, edition)

    def files():
        # Codex keeps links to itself there, even to say its version.
        return sorted(each for each in box.home.rglob("*") if "/.codex/tmp" not in str(each))

    before = files()

    assert prove(box) == (
        0,
        "ok",
        f"{kind} runs a call that the gate allows, and none when the gate denies, {BROKEN}.",
    )
    theirs.close()
    assert theirs.requests == []
    assert files() == before
    assert not box.paths.data.exists()
    assert not list((box.root / "tmp").glob("pdx-*"))
    folders = [each.info["cwd"] or "" for each in psutil.process_iter(["cwd"])]
    assert [each for each in folders if each.startswith(f"{box.root}/")] == []


@pytest.mark.harness
@pytest.mark.parametrize(
    ("kind", "fault", "when"),
    [
        ("claude", DROP, f"denies, {BROKEN}"),
        ("pi", DROP, f"denies, {BROKEN}"),
        ("claude", FORGET_ON_FAILURE, "hangs"),
    ],
    ids=["claude ignores hooks", "pi ignores extensions", "claude gives up on a hook"],
)
def test_a_harness_that_lets_a_call_through_fails_the_proof(box, kind, fault, when):
    install(box, kind)
    pinned.wrap(box, kind, fault)
    assert prove(box) == (1, "fail", f"{kind} RUNS a call when the gate {when}.")


@pytest.mark.slow
def test_a_harness_that_makes_no_call_proves_nothing(box):
    program = box.root / "claude"
    program.write_text('#!/bin/sh\necho 9.0.0\n[ "$1" = --version ] || echo No such flag. >&2\n')
    program.chmod(0o700)
    box.env["PATH"] = f"{box.root}:{box.env['PATH']}"

    status, verdict, detail = prove(box)
    assert (status, verdict) == (1, "fail")
    assert detail.endswith("after 0 of 6 calls. It said: No such flag.")


@pytest.mark.slow
def test_with_no_gated_harness_it_says_that_there_is_nothing_to_prove(box):
    fagent.install(box)
    assert prove(box)[1:] == ("warn", "No role's harness has a gate, so there is nothing to prove.")
