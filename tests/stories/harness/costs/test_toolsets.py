"""What each real harness sends with every request, and that the person's own set-up is in it."""

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import call
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness
SKILL = "---\nname: dig\ndescription: Digs for wombats.\n---\nDig at night.\n"
SUBAGENT = "---\nname: digger\ndescription: Digs when asked.\n---\nYou dig.\n"


def first_request(scripted, role, task):
    scripted.wait_for_task(task)
    return scripted.cast(role)[-1].requests[0]


def tools(request):
    return {name.lower() for name in request.tools}


def commit(box, repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    box.git(repo, "add", ".")
    box.git(repo, "commit", "-qm", "Set up")


def in_a_worktree(scripted, title):
    return scripted.box.add(title, "--to", "execute", "--in", scripted.repo, "--worktree")


@pinned.ALSO_ON_THE_OLDEST
@pinned.NOT_ON_CODEX
def test_each_role_gets_the_tools_that_it_uses_and_config_adds_more(scripted, box):
    scripted.parts |= dict.fromkeys(("toil", "war"), just_complete)
    scripted.open()

    toil = first_request(scripted, "toil", box.add("Plan it", "--in", scripted.repo))
    war = first_request(scripted, "war", scripted.execute())
    assert tools(toil) - {"skill"} == {"bash", "read"}
    assert {"bash", "read", "edit", "write"} <= tools(war)
    assert not tools(war) & {"agent", "workflow", "schedulewakeup"}
    its_own = {"claude": "- update-config:", "pi": "Pi documentation"}[scripted.kind]
    assert its_own not in war.system + war.conversation

    more = {"toil": {"extra_tools": ["edit"]}, "war": {"extra_tools": ["all"]}}
    box.write_config("agents.toml", {"agents": {k: {"harness": v} for k, v in more.items()}})
    toil = first_request(scripted, "toil", box.add("Plan more", "--in", scripted.repo))
    war = first_request(scripted, "war", scripted.execute())
    assert {"edit", "write"} <= tools(toil)
    assert its_own in war.system + war.conversation


@pinned.ALSO_ON_THE_OLDEST
def test_runs_in_two_worktrees_share_their_tools_and_system_prompt(scripted, box):
    commit(box, scripted.repo, {"AGENTS.md": "Mind the wombats.", "CLAUDE.md": "@AGENTS.md"})
    scripted.parts["war"] = just_complete
    scripted.open()

    one, two = (first_request(scripted, "war", in_a_worktree(scripted, each)) for each in "AB")

    assert one.body["tools"] == two.body["tools"]
    last = slice(None) if scripted.kind == "codex" else -1
    assert one.body["system"][last] == two.body["system"][last]
    sent = two.system + two.conversation
    assert "Mind the wombats." in sent
    assert "The data dir of Pandora's Box" not in sent
    (run,) = box.sql("SELECT cwd FROM runs WHERE id = ?", scripted.cast("war")[-1].run)
    assert run["cwd"] in two.conversation.split("# Your task")[0] + two.conversation.split("}")[-1]


@pinned.NOT_ON_CODEX
def test_the_skills_subagents_and_servers_of_a_repo_stay_usable(scripted, box):
    claude = scripted.kind == "claude"
    servers = '{"mcpServers": {"theirs": {"command": "pdx", "args": ["mcp"]}}}'
    theirs = {".claude/skills/dig/SKILL.md": SKILL, ".claude/agents/digger.md": SUBAGENT}
    theirs |= {".pi/skills/dig/SKILL.md": SKILL, ".mcp.json": servers}
    commit(box, scripted.repo, theirs)
    if not claude:
        box.write_config("agents.toml", {"harness": {"argv": ["--approve"]}})
    seen = {}

    @scripted.part
    def toil(me):
        skill = (
            call("Skill", skill="dig") if claude else call("read", path="./.pi/skills/dig/SKILL.md")
        )
        seen["skill"] = (yield skill).news
        if claude:
            yield call("ToolSearch", query="select:mcp__theirs__search")
            seen["server"] = (yield call("mcp__theirs__search", query="Plan")).news
        yield from me.finish()

    scripted.open()
    task = box.add("Plan it", "--in", scripted.repo)
    request = first_request(scripted, "toil", task)

    assert "Digs for wombats." in request.system + request.conversation
    assert "Dig at night." in seen["skill"]
    if claude:
        assert task in seen["server"]
        assert "digger: Digs when asked." in request.conversation
    else:
        assert "<location>./.pi/skills/dig/SKILL.md" in request.system


def test_one_line_moves_toil_to_another_model_and_leaves_war(scripted, box):
    cheap = {"claude": "haiku", "pi": "scripted/haiku", "codex": "haiku"}[scripted.kind]
    box.write_config("agents.toml", f'models.light = "{cheap}"')
    scripted.parts |= dict.fromkeys(("toil", "war"), just_complete)
    scripted.open()

    toil = first_request(scripted, "toil", box.add("Plan it", "--in", scripted.repo))
    war = first_request(scripted, "war", scripted.execute())

    assert ["haiku" in each.body["model"] for each in (toil, war)] == [True, False]


@pinned.ALSO_ON_THE_OLDEST
def test_a_conversation_makes_no_call_for_a_title_or_a_suggestion(scripted, box):
    # It would stop these calls by itself. Its other traffic meets the scripted model's proxy.
    box.env.pop("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", None)
    pandora = scripted.open()

    for count, words in enumerate(["Tell me about the wombats", "And the other animals", "Thanks"]):
        scripted.ask(words)
        scripted.wait(lambda n=count: len(pandora.requests) > n, "her answer")
        scripted.wait_for_activity(pandora, "idle")

    assert (len(pandora.requests), scripted.model.asides) == (3, [])


@pinned.ALSO_ON_THE_OLDEST
def test_pandoras_system_prompt_is_the_same_whether_she_is_asked_or_woken(scripted, box):
    pandora = scripted.open()

    def turn(begin):
        before = len(pandora.requests)
        begin()
        scripted.wait(lambda: len(pandora.requests) > before, "her turn")
        scripted.wait_for_activity(pandora, "idle")

    turn(lambda: scripted.ask("Tell me about the wombats"))
    turn(lambda: box.run("pdx", "tell", pandora.run, "They dig."))
    turn(lambda: scripted.ask("And the other animals"))

    assert len({each.system for each in pandora.requests}) == 1
    assert "The data dir of" not in pandora.request.system + pandora.request.conversation
