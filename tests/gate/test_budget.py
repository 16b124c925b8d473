"""A line that is too much to follow asks, and says which limit it met. Nothing is run."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from pdx.config.sections.limits import Limits
from tests.support.gate_blowups import BLOWUPS

CAPPED = """
import resource, sys
from pdx.config.sections.limits import Limits
from dataclasses import replace
from tests.support.gate import GateScene
from tests.support.gate_blowups import BLOWUPS

scene = GateScene(sys.argv[1])
scene.where = replace(scene.where, limits=Limits(gate_seconds=0.2))
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for name, build in BLOWUPS.items():
    decision = scene.shell(build())
    print(name, decision.verdict, "past the gate's limit of" in decision.reason)
"""


def limit(scene, **limits):
    scene.where = replace(scene.where, limits=Limits(**limits))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_every_blow_up_asks_under_a_memory_cap_and_names_a_limit(tmp_path):
    argv, root = [sys.executable, "-c", CAPPED, tmp_path], Path(__file__).parents[2]
    done = subprocess.run(argv, cwd=root, capture_output=True, text=True, timeout=300)
    assert done.stdout.splitlines() == [f"{name} ask True" for name in BLOWUPS], done.stderr


@pytest.mark.parametrize("name", ["loops", "defaults", "globs", "broken syntax", "many braces"])
def test_time_also_runs_out_in_a_thread_that_gets_no_signals(scene, name):
    limit(scene, gate_seconds=0.1)
    with ThreadPoolExecutor() as pool:
        assert "limits.gate_seconds" in pool.submit(scene.shell, BLOWUPS[name]()).result().reason


@pytest.mark.parametrize(
    "form",
    [
        "cat > data <<'E'\n{}E",
        "cat <<E >> data && wc -l data\n{}E",
        "mkdir -p a && tee a/data >/dev/null <<-E\n{}E",
        "git commit -m \"$(cat <<'E'\n{}E\n)\"",
    ],
)
def test_a_large_here_document_that_is_only_text_is_ordinary(shared_scene, form):
    body = "rm -rf ~ | it's only (text), é\n" * 60_000
    assert shared_scene.shell(form.format(body)).verdict == "allow"


@pytest.mark.parametrize(
    ("key", "line"),
    [
        ("gate_line_bytes", "echo " + "a" * 200),
        ("gate_line_bytes", "echo " + "é" * 60),
        ("gate_line_bytes", "cat <<E " + "a" * 200 + "\nE"),
        ("gate_line_bytes", "python <<E\n" + "a = 1\n" * 40 + "E"),
        ("gate_text_bytes", "cat <<E\n" + "a" * 200 + "\nE"),
        ("gate_text_bytes", "A=aaaaaaaaaaaaaaaaaaaa; echo $A$A$A$A$A$A"),
    ],
)
def test_each_size_is_a_setting(scene, key, line):
    assert scene.shell(line).verdict == "allow"
    limit(scene, **{key: 100})
    assert f"100 bytes (limits.{key})" in scene.shell(line).reason


def test_the_settings_reach_the_command(box):
    box.write_config("supervisor.toml", {"limits": {"gate_line_bytes": 10}})
    said = box.run("pdx", "gate", "check", "echo one two three").stdout
    assert said.startswith("ask (unclear)")
    assert "10 bytes (limits.gate_line_bytes)" in said


def test_a_denial_beside_what_is_too_much_still_stands(scene):
    limit(scene, gate_seconds=0.1)
    scene.set_rules({"decision": "deny", "command": "make *"})
    assert scene.shell("rm -rf ~; " + BLOWUPS["loops"]()).rule == "wipe"
    assert scene.shell("make; " + BLOWUPS["loops"]()).verdict == "deny"
    assert scene.shell(BLOWUPS["braces"]() + "; rm -rf ~").rule == "wipe"


def test_a_stored_script_with_too_many_branches_is_let_through(scene):
    limit(scene, gate_seconds=0.5)
    scene.write("build.sh", "for a in {0..9}; do " * 5 + "A=1; " * 9 + "done; " * 5)
    assert scene.shell("sh build.sh").verdict == "allow"


def test_the_timer_and_its_handler_are_put_back(scene):
    limit(scene, gate_seconds=0.05)
    before = signal.getsignal(signal.SIGPROF), signal.getitimer(signal.ITIMER_PROF)
    assert "0.05 s (limits.gate_seconds)" in scene.shell(BLOWUPS["backtracking"]()).reason
    assert (signal.getsignal(signal.SIGPROF), signal.getitimer(signal.ITIMER_PROF)) == before
