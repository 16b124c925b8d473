"""What the gate is told of an agent's question, and what is counted of its answers."""

import json
from dataclasses import fields

import pytest

from pdx.harness.acp import records, skills
from pdx.harness.acp.plan import Plan
from pdx.harness.acp.profile import Profile, Spent, Unreadable
from pdx.harness.gemini.profile import GeminiProfile
from tests.support.harness.sessions import append

SESSION = "12345678-0000"


def plan(folder):
    empty = dict.fromkeys(each.name for each in fields(Plan))
    return Plan(**empty | {"transcript": str(folder / "transcript.jsonl")})


def prose(text):
    return [{"type": "content", "content": {"type": "text", "text": text}}]


@pytest.mark.parametrize(
    ("asked", "calls"),
    [
        (
            {"kind": "execute", "rawInput": {"command": ["rm", "a b"], "workdir": "../c"}},
            [("bash", {"command": "rm 'a b'"}, "/c")],
        ),
        ({"kind": "execute", "title": "ls"}, [("acp_execute", {"title": "ls"}, "/w")]),
        ({"kind": "read", "title": "Read"}, [("acp_read", {"title": "Read"}, "/w")]),
        ({"kind": "fetch", "rawInput": {"url": "u"}}, [("fetch", {"url": "u"}, "/w")]),
        (
            {"kind": "delete", "locations": [{"path": "/a"}], "rawInput": {"x": 1}},
            [("acp_delete", {"title": "", "input": {"x": 1}}, "/w")],
        ),
        (
            {
                "kind": "edit",
                "locations": [{"path": "/a"}, {"path": "/b"}],
                "content": [{"type": "diff", "path": "/a", "oldText": "1", "newText": "2"}],
            },
            [
                ("edit", {"path": "/a", "oldText": "1", "newText": "2"}, "/w"),
                ("write", {"path": "/b"}, "/w"),
            ],
        ),
    ],
)
def test_a_question_is_every_call_in_it_and_a_vague_one_is_an_unknown_tool(tmp_path, asked, calls):
    assert Profile(plan(tmp_path), "/w").calls(asked) == calls


@pytest.mark.parametrize(("total", "fresh"), [(110, 20), (190, 100)])
def test_cached_tokens_count_once_whether_or_not_the_input_includes_them(tmp_path, total, fresh):
    usage = {"inputTokens": 100, "outputTokens": 10, "cachedReadTokens": 80, "totalTokens": total}
    assert Profile(plan(tmp_path), "/w").reported(usage, None) == Spent(fresh, 10, 80)


def test_a_run_that_carries_a_session_on_is_charged_only_what_it_adds(tmp_path):
    records.Transcript(file := tmp_path / "log.jsonl").cost(2)
    later = records.Transcript(file)
    for total in (2, 5, 1):
        later.cost(total)
    assert [json.loads(line)["usd"] for line in file.read_text().splitlines()] == [2, 3, 1]


@pytest.mark.parametrize(
    ("said", "folder"),
    [
        ("[current working directory /any] ([in sub])", "."),
        ("[in sub] (List it) [background]", "sub"),
        ("[in sub] (a)] (b)", None),
        ("[in gone]", None),
        ("", None),
    ],
)
def test_geminis_folder_is_read_from_prose_only_when_that_has_one_meaning(tmp_path, said, folder):
    for name in ("sub", "sub] (a)"):
        (tmp_path / name).mkdir()
    asked = {"toolCallId": "run_shell_command__1", "title": "ls", "content": prose(said)}
    profile = GeminiProfile(plan(tmp_path), str(tmp_path))
    if folder:
        assert profile.calls(asked)[0].cwd == str(tmp_path / folder)
    else:
        with pytest.raises(Unreadable):
            profile.calls(asked)


def test_geminis_responses_count_once_even_if_it_writes_its_log_anew(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    append(tmp_path / ".gemini" / "projects.json", {"projects": {"/w": "w"}})
    chat = tmp_path / ".gemini" / "tmp" / "w" / "chats" / "session-1-12345678.jsonl"
    tokens = {"input": 100, "cached": 60, "output": 5, "thoughts": 7}
    first, second = ({"id": name, "tokens": tokens, "model": "m"} for name in "ab")
    profile = GeminiProfile(plan(tmp_path), "/w")
    append(chat, first, first, first, '{"id": "ha')
    assert list(profile.spent(SESSION)) == [Spent(40, 12, 60, 0, "m")]

    chat.unlink()
    append(chat, first, second)
    assert len(list(profile.spent(SESSION))) == 1
    assert (profile.plan.kept / chat.name).read_text() == chat.read_text()


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ('---\r\nname: a\r\ndescription: "To count."\r\n---\r\n', "To count."),
        ("\ufeff---\ndescription: >-\n  To\n  count.\nname: a\n---\n", "To count."),
        ("description: Not front matter.", ""),
    ],
)
def test_a_skill_is_listed_with_its_description(tmp_path, text, listed):
    (tmp_path / "SKILL.md").write_text(text)
    assert skills.listing([tmp_path]).endswith(f"SKILL.md: {listed}")
