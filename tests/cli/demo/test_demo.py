import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest


@pytest.fixture
def demo(box):
    """Starts `pdx demo`. Afterwards, checks that it left nothing and touched nothing of ours."""
    box.tmux("new-session", "-d", "-s", "mine", "cat")
    inside_tmux = box.tmux("display-message", "-p", "#{socket_path},#{pid},0").strip()
    # The demo hands LC_ variables on, so this one marks every process that it starts.
    env = box.env | {"TMUX": inside_tmux, "LC_DEMO": str(box.root), "SOME_KEY": "dummy-secret"}
    output, roots = box.root / "output", set()

    def marked():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if (own := process.environ()).get("LC_DEMO") == env["LC_DEMO"]:
                    found.append((process, own))
        return found

    def scratch_root():
        roots.update(own["HOME"] for _, own in marked() if own["HOME"] != str(box.home))
        return next(map(Path, roots), None)

    def start(*flags):
        with output.open("w") as sink:
            process = subprocess.Popen(["pdx", "demo", *flags], env=env, stdout=sink, stderr=sink)
        return process, box.wait(scratch_root, "the demo's box"), output

    start.marked = marked
    yield start
    left = [process for process, _ in marked()]
    for process in left:
        process.kill()
    assert left == []
    assert [root for root in roots if Path(root).exists()] == []
    assert box.sessions() == ["mine"]
    assert not box.paths.data.exists()
    assert "Traceback" not in output.read_text()


def test_the_story_is_told_and_a_kept_box_can_be_looked_at(box, demo):
    process, root, output = demo("--keep")
    box.wait(lambda: "Ctrl-C closes" in output.read_text(), "the story's end", timeout=200)

    story = [
        "The agents are scripted",
        "Outside +queues intake",
        "Envy +queues triage",
        "Toil +queues execute",
        "War +fails: the package mirror",
        "Pandora +replays: Charge for each item",
        "Hope +merges, tests and lands: Charge for each item",
        "Greed +asks",
        "Greed +records the design",
        "Hope +merges, tests and lands: Add discount codes",
    ]
    assert re.search(".*".join(story), output.read_text(), re.S), output.read_text()
    assert "price * quantity" in box.git(root / "shop", "show", "main:cart.py")
    listed = box.json(root / "pdx", "task", "list", "--json")["tasks"]
    assert {task["status"] for task in listed} == {"done"}
    assert [
        own for each, own in demo.marked() if "SOME_KEY" in own and each.pid != process.pid
    ] == []

    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0


@pytest.mark.parametrize(
    ("stop", "once_there_is"), [(signal.SIGINT, "data/runs/*.pid"), (signal.SIGTERM, "data/bin")]
)
def test_an_interrupted_demo_cleans_up(box, demo, stop, once_there_is):
    process, root, _ = demo()
    box.wait(lambda: any(root.glob(once_there_is)), once_there_is)
    process.send_signal(stop)
    assert process.wait(120) == 130
