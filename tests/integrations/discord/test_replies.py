"""What `pithos reply` refuses, and how the gate guards the token."""

import os
import shlex

import pytest

from pdx.config.load import load
from pdx.doctor import outreach
from pdx.integrations.discord import limits
from pdx.store.messaging import discord, messages
from tests.support.services.discord_server import TOKEN


@pytest.fixture
def heard(chat):
    chat.do(discord.hear, 1, 2, True, lambda message_id: "Hello")
    return chat.inbox()[0]


def test_no_credential_leaves_as_an_attachment(chat, heard, box):
    (box.home / ".ssh").mkdir()
    (box.home / ".ssh/id_rsa").write_text("A dummy key.")
    (box.root / ".env").write_text("KEY=dummy")
    (box.root / "link.txt").symlink_to(box.home / ".ssh/id_rsa")
    (box.root / "copy.txt").write_text(f"Notes\n{TOKEN}\n")
    (box.root / "hard.txt").hardlink_to(chat.token_file)

    for name in (box.home / ".ssh/id_rsa", ".env", "link.txt", chat.token_file):
        assert "the gate guards it (credentials)" in chat.refused(heard, "--attach", name)
    for name in ("copy.txt", "hard.txt"):
        assert "secrets" in chat.refused(heard, "--attach", name)
    assert chat.sql("SELECT * FROM discord_outbox") == []


def test_the_users_own_gate_rules_hold_for_attachments(chat, heard, box):
    (box.root / "payroll.csv").write_text("Dummy rows.")
    rule = {"decision": "deny", "read": str(box.root / "payroll.csv")}
    chat.configure(discord={"users": [10**17]}, gate={"rules": [rule]})
    assert "gate.rules[1]" in chat.refused(heard, "--attach", "payroll.csv")


def test_bad_input_is_refused_and_stores_nothing(chat, heard, box):
    os.mkfifo(box.root / "pipe")
    with (box.root / "big").open("wb") as big:
        big.truncate(limits.FILE_BYTES + 1)
    typed = chat.do(messages.send, role="pandora", sender="person", text="From a terminal")

    assert "is empty" in chat.refused(heard)
    assert "not a regular file" in chat.refused(heard, "--attach", "pipe")
    assert "not a regular file" in chat.refused(heard, "--attach", "tmp")
    assert "No such file" in chat.refused(heard, "--attach", "missing")
    assert "10 MiB" in chat.refused(heard, "--attach", "big")
    assert "at most 10" in chat.refused(heard, *["--attach", "big"] * 11)
    assert "no message" in chat.refused({"id": "message_none-such"})
    assert "did not come from Discord" in chat.refused({"id": typed.id})
    chat.configure()
    assert "turned off" in chat.refused(heard)
    chat.pandora = chat.run("toil")
    assert "Only Pandora" in chat.refused(heard)
    assert chat.sql("SELECT * FROM discord_outbox") == []


@pytest.mark.parametrize(
    ("line", "decision"),
    [
        ("cat {file}", "ask"),
        ("cat {folder}/*", "ask"),
        ("grep -r . {folder}", "ask"),
        ("cp -r {folder} copy", "ask"),
        ("pithos reply m --stdin < {file}", "ask"),
        ("pithos reply m --attach {file}", "ask"),
        ("pithos reply m --attach=.env", "ask"),
        ("echo other > {file}", "deny"),
        ("cat {folder}/notes.md", "allow"),
        ("echo Done | pithos reply m --stdin --attach README.md", "allow"),
    ],
)
@pytest.mark.parametrize("table", ["discord", "notify"])
def test_the_gate_guards_a_secret_file_whatever_its_name(chat, box, table, line, decision):
    file = box.root / "project/kept/plain.txt"
    file.parent.mkdir(parents=True)
    file.write_text("dummy")
    chat.configure(**{table: {"token_file" if table == "discord" else "urls_file": str(file)}})
    line = line.format(file=shlex.quote(str(file)), folder=shlex.quote(str(file.parent)))
    found = chat.cli.json("pdx", "gate", "check", "--json", "--cwd", box.root / "project", line)
    assert found["decision"] == decision


def test_the_gate_asks_before_a_search_would_read_the_services_variables(chat, box):
    def decision():
        line = ("--cwd", box.paths.data, "grep -r TOKEN config")
        return chat.cli.json("pdx", "gate", "check", "--json", *line)["decision"]

    assert decision() == "allow"
    box.write_config(".env", "PDX_DISCORD_TOKEN=dummy")
    assert decision() == "ask"


def test_doctor_checks_the_token_file(chat):
    def found():
        (check,) = outreach.checks(load(chat.box.paths), {})
        return check.status

    chat.token_file.chmod(0o644)
    assert found() == "warn"
    chat.token_file.chmod(0o600)
    assert found() == "ok"
    chat.token_file.write_text("two words")
    assert found() == "fail"
