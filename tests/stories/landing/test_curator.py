"""When the curator runs in a whole box, and what her trouble costs everyone else."""

import pytest

from tests.stories.landing.test_hold import assert_at_rest
from tests.stories.landing.test_landing import BY_BODY, add
from tests.support import fagent, sandboxes
from tests.support.fagent import do, on

CHECK = ["sh", "-c", "if grep -q TODO *.txt; then echo 'lint: a TODO is left' >&2; exit 1; fi"]
MEND = on(
    "execute", do("run", argv=["sh", "-c", "sed -i.bak s/TODO/ok/ *.txt; rm *.bak"]), do("commit"),
    title="^Mend",
)  # fmt: skip
SKILL = (
    "---\nname: no-todos\ndescription: Use before committing a text file.\n---\nGrep for TODO.\n"
)
# She cites the first task that her own task names.
CITING = 'task=$(grep -o "task_[a-z-]*" | head -1); '
PROPOSE = do(
    "run",
    argv=[
        *("sh", "-ec"),
        f'{CITING} printf %s "$1" | pithos propose Lint --skill no-todos --stdin --evidence $task',
        *("sh", SKILL),
    ],
    stdin="{body}",
)
ROLES = (*fagent.ROLES, "curator")


def configure(box, after_tasks=1, **tables):
    curator = {"enabled": True, "after_tasks": after_tasks, "quiet_seconds": 0}
    box.write_config(
        "supervisor.toml", {"landing": {"check": CHECK, "mend": 1}, "curator": curator, **tables}
    )


def slip(box, repo, name):
    """Work that fails the check once, and is mended. Returns its land task."""
    return add(box, repo, f"Add {name}", f"echo TODO > {name}.txt", "--land")[1]


def readings(box):
    return box.sql("SELECT * FROM tasks WHERE capability = 'curate' ORDER BY seq")


def wait_for_reading(box, number, status):
    def found():
        return [each for each in readings(box)[number - 1 :] if each["status"] == status]

    return box.wait(found, f"reading {number} to be {status}")[0]


def test_she_gives_way_crashes_quietly_and_reads_nothing_twice(box):
    repo = box.repo()
    configure(box)
    agents = fagent.install(box, on("curate", do("hang")), MEND, BY_BODY, roles=ROLES)
    box.open("--max-afk", "1")
    first = slip(box, repo, "a")
    agents.wait_for("hang", role="curator")

    agents.script(on("curate", do("exit", code=3, stderr="Broken")), MEND, BY_BODY)
    box.wait_for_task(add(box, repo, "Real work", "true")[0], "done")
    assert "made room" in readings(box)[0]["result_json"]

    wait_for_reading(box, 2, "cancelled")
    assert_at_rest(box)
    assert box.alerts() == box.sql("SELECT * FROM pauses") == []
    assert "It exited with status 3" in box.run("pdx", "proposal", "list").stdout

    # More work brings another reading, which has what the last one missed.
    agents.script(on("curate", PROPOSE), MEND, BY_BODY)
    second = slip(box, repo, "b")
    body = wait_for_reading(box, 3, "done")["body"]
    assert "Failed check, in 2 tasks" in body
    assert first in body
    assert_at_rest(box)

    box.run("pdx", "daemon", "restart")
    box.wait_for_task(add(box, repo, "Clean work", "true")[0], "done")
    third = slip(box, repo, "c")
    agents.script(MEND, BY_BODY)
    box.wait(lambda: third in readings(box)[-1]["body"], "a reading of the third slip")
    later = [each["body"] for each in readings(box)[3:]]
    assert [body for body in later if third not in body or second in body] == []


@pytest.mark.variant
@pytest.mark.sandbox
def test_a_confined_curator_proposes_over_her_link(box):
    repo = box.repo()
    configure(box)
    agents = fagent.install(box, on("curate", PROPOSE), MEND, BY_BODY, roles=ROLES)
    sandboxes.for_fagent(box, agents)
    box.open()
    slip(box, repo, "a")
    wait_for_reading(box, 1, "done")
    [proposal] = box.json("pdx", "proposal", "list", "--json")["proposals"]
    assert proposal["skill"] == "no-todos"
    hosts = box.sql("SELECT host FROM launches WHERE capability = 'curate'")
    assert hosts == [{"host": "process+sandbox"}]
