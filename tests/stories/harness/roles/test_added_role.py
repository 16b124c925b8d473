"""Definitions become roles of an open box, and real harnesses play them within their limits."""

import pytest

from tests.support import sandboxes
from tests.support.harness.model import call

pytestmark = pytest.mark.harness

WRITER = """---
name: doc-writer
description: Writes docs. Examples: <example>user: 'Document it'</example>
tools: Read, Write
permissionMode: bypassPermissions
---

You write docs for {{ audience }} in $HOME.
"""
READER = """---
name: doc-reader
description: Reads docs.
tools: Read, Grep, Glob, Bash(git log:*), Bash(make:*)
disallowedTools: WebFetch
effort: low
---

You read docs.
"""


@pytest.mark.parametrize(
    "is_confined", [False, pytest.param(True, marks=[pytest.mark.sandbox, pytest.mark.variant])]
)
def test_toil_sends_work_to_added_roles_and_the_change_lands(scripted, box, is_confined):
    repo, seen = scripted.repo, {}
    if is_confined:
        sandboxes.enable(box)

    @scripted.part
    def toil(me):
        seen["told"] = me.request.system
        place = ("task", "enqueue", "--scope", f"repo:{repo}", "--title", "Docs", "--capability")
        first = yield from me.pithos(*place, "doc-writer", "--land", stdin="Write them.")
        yield from me.pithos(*place, "doc-reader", "--after", first["task"]["id"], stdin="Read.")
        yield from me.finish()

    def writer(me):
        seen["touch"] = yield from me.sh("touch other.txt")
        yield from me.write(f"{me.given['scope'].partition(':')[2]}/GUIDE.md", "A wombat.\n")
        yield from me.sh(
            "git add GUIDE.md && git commit -m 'Add a guide' && pithos task complete --report Done"
        )

    def reader(me):
        seen["log"] = yield from me.sh("git log --oneline")
        seen["make"] = yield from me.sh("make --version")
        seen["write"] = yield from me.sh("git log > log.txt")
        if me.kind == "claude":
            seen["found"] = (yield call("Grep", pattern="wombat")).results[0]
        else:
            seen["found"] = yield from me.sh("grep -rl wombat .")
        yield from me.finish()

    scripted.parts |= {"doc-writer": writer, "doc-reader": reader}
    scripted.open_without_pandora()
    for text in (WRITER, READER):
        (box.root / "agent.md").write_text(text)
        box.run("pdx", "role", "add", "agent.md")
    box.add("Document it", "--in", repo)

    done = "SELECT 1 FROM tasks WHERE capability = 'doc-reader' AND status = 'done'"
    scripted.wait(lambda: box.sql(done), "the reader's task")
    assert "`doc-writer`: for Doc-Writer. Writes docs. It edits files" in seen["told"]
    assert box.git(repo, "show", "main:GUIDE.md") == "A wombat."
    assert "Add a guide" in seen["log"]
    assert "GNU Make" in seen["make"]
    assert "GUIDE.md" in seen["found"]
    assert "not among the commands that this role may run" in seen["touch"]
    assert "this role may only read" in seen["write"]
    assert not (repo / "log.txt").exists()
    asked = {role: scripted.cast(role)[0].requests[0] for role in ("doc-writer", "doc-reader")}
    assert "You write docs for {{ audience }} in $HOME." in asked["doc-writer"].system
    if scripted.kind == "claude":
        offered = [set(each.tools) - {"DeferredToolPlaceholder"} for each in asked.values()]
        assert offered == [{"Bash", "Read", "Write"}, {"Bash", "Read", "Grep", "Glob"}]
