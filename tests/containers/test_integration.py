"""The main stories again, in a container where the box is installed from its wheel."""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.containers import podman as containers
from tests.containers.podman import IMAGE, ROOT

pytestmark = [pytest.mark.container, pytest.mark.timeout(2400)]

FLOWS = {
    "tmux smoke": "hosts/test_terminal.py::test_the_program_gets_the_terminal",
    "intake, fail, replay, complete and close": (
        "stories/test_open_to_close.py::test_intake_to_commit_through_a_failure_and_a_replay"
    ),
    "daemon kill": (
        "stories/failures/test_adoption.py::test_agents_outlive_the_daemon_and_are_adopted_once"
    ),
    "run kill": (
        "stories/failures/test_setbacks.py::"
        "test_killing_a_run_fails_its_task_and_ends_its_whole_tree_before_a_retry"
    ),
    "intake": "stories/test_sockets.py::test_a_repeated_key_returns_the_first_task",
    "Greed review": "stories/test_review.py",
    "trunk guard": (
        "stories/failures/test_setbacks.py::"
        "test_a_failed_precondition_cancels_the_task_until_it_is_replayed[branch_mismatch]"
    ),
}


@pytest.fixture(scope="module")
def podman():
    try:
        with containers.ready() as ready:
            yield ready
    except containers.Refused as refusal:
        pytest.skip(f"No containers here, so these flows run only on a private tmux. {refusal}")


def run_tests(podman, target, suite=ROOT / "tests"):
    """Fails with the output and the place of the data dir, which is kept only then."""
    kept = Path(tempfile.mkdtemp(prefix="pdx-container-"))
    mounts = [
        f"--volume={suite}:/suite/tests:ro",
        f"--volume={ROOT / 'pyproject.toml'}:/suite/pyproject.toml:ro",
        f"--volume={kept}:/kept",
    ]
    # The shell is process 1, and so reaps orphans as an init would.
    command = ["sh", "-c", '"$@"; exit $?', "sh", "pytest", "-q", "-p", "no:cacheprovider"]
    done = podman.run(IMAGE, *command, "--basetemp=/kept/box", f"tests/{target}", flags=mounts)
    if done.returncode or "skipped" in done.stdout:
        data = [str(path) for path in kept.glob("box/*[0-9]/data")] or [str(kept)]
        pytest.fail(f"{done.stdout}{done.stderr}\nThe data dir is kept: {' '.join(data)}", False)
    shutil.rmtree(kept)


@pytest.mark.parametrize("flow", FLOWS)
def test_flow(podman, flow):
    run_tests(podman, FLOWS[flow])


def test_a_failure_keeps_the_data_dir_and_leaves_no_container(podman, tmp_path):
    (tmp_path / "test_fails.py").write_text(
        "import subprocess\n"
        "def test_fails(tmp_path):\n"
        "    subprocess.run(['pdx', '--data-dir', tmp_path / 'data', 'init'], check=True)\n"
        "    assert False\n"
    )

    with pytest.raises(pytest.fail.Exception, match="1 failed") as failure:
        run_tests(podman, "test_fails.py", suite=tmp_path)

    data = Path(str(failure.value).rpartition("The data dir is kept: ")[2])
    assert (data / "pithos.sqlite").exists()
    assert podman("ps", "--all", "--quiet").stdout == ""
    shutil.rmtree(data.parents[2])
