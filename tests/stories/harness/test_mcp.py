"""A real harness follows a skill into `pdx mcp`, where it stays the agent that it is."""

import pytest

from tests.support.harness.model import call, shell

pytestmark = pytest.mark.harness

SKILL = """---
name: look-first
description: Checks earlier work before queueing more.
---
Search the box for wombats first.
"""


def test_an_agent_loads_a_skill_and_calls_the_box_over_mcp(scripted, box):
    skill = box.write_config("skills/look-first/SKILL.md", SKILL)
    server = {"command": "pdx", "args": ["mcp"]}
    chosen = {"skills": {"add": ["look-first"]}, "mcp": {"add": ["pdx"]}}
    box.write_config("agents.toml", {"mcp_servers": {"pdx": server}, "agents": {"war": chosen}})
    box.write_config("MEMORY.md", "- Wombats dig at night.\n")
    load = {"claude": call("Skill", skill="look-first"), "pi": call("read", path=str(skill))}
    load["codex"] = shell(f"cat {skill}")
    seen = {}

    @scripted.part
    def war(me):
        task = yield from me.claim()
        seen["skill"] = (yield load[scripted.kind]).news
        seen["search"] = (yield call("mcp__pdx__search", query="wombats")).news
        seen["inspect"] = (yield call("mcp__pdx__inspect", task_id=task["id"])).news
        seen["status"] = (yield call("mcp__pdx__status")).news
        seen["refused"] = (yield call("mcp__pdx__add", title="More work")).news
        seen["add"] = (yield call("mcp__pdx__add", title="Look at this", to="escalate")).news
        yield from me.finish()

    scripted.open()
    task = scripted.execute("Count the wombats")
    scripted.wait_for_task(task)

    (actor,) = scripted.cast("war")
    assert "> - Wombats dig at night." in actor.request.system
    assert "Search the box for wombats first." in seen["skill"]
    for tool in ("search", "inspect", "status"):
        assert task in seen[tool], seen[tool]
    assert "war may not enqueue triage" in seen["refused"]
    (added,) = box.sql("SELECT * FROM tasks WHERE title = 'Look at this'")
    assert added["id"] in seen["add"]
    assert (added["created_by_run_id"], added["origin"]) == (actor.run, "agent")
