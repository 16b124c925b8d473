import pytest

from pdx.config.load import load
from pdx.store.db import Store
from pdx.store.messaging import forwarding


def add(cli, title):
    return cli.json("pdx", "add", title, "--json")["task"]["id"]


def forwarded(box):
    store = Store(box.paths.database, lambda: load(box.paths).rules)
    with store.write() as tx:
        forwarding.forward(tx)
    store.close()
    return [row["text"] for row in box.sql("SELECT text FROM messages WHERE role = 'pandora'")]


def claim(cli, run):
    return cli.json(
        "pithos", "task", "claim", "--run", run, "--scope=global", "--capability=triage"
    )


def test_words_for_a_queued_task_reach_its_run_and_no_other(cli, box):
    _, second = add(cli, "First"), add(cli, "Second")
    assert "when it starts" in cli.run("pdx", "tell", second[5:], "Use tabs.").stdout
    other, own = cli.register("toil"), cli.register("toil")
    assert "messages" not in claim(cli, other)
    for run in (other, own):
        assert cli.json("pithos", "inbox", "--run", run)["messages"] == []
    assert forwarded(box) == []
    assert [each["text"] for each in claim(cli, own)["messages"]] == ["Use tabs."]


@pytest.mark.parametrize(("harness", "left"), [("claude", []), ("command", ["Use tabs."])])
def test_a_model_has_read_them_with_its_claim_and_a_program_finds_them_in_its_inbox(
    cli, box, harness, left
):
    cli.run("pdx", "tell", add(cli, "First"), "Use tabs.")
    box.sql("UPDATE runs SET harness_kind = ? WHERE id = ?", harness, run := cli.register("toil"))
    claim(cli, run)
    assert [m["text"] for m in cli.json("pithos", "inbox", "--run", run)["messages"]] == left


def test_they_follow_a_replacement(cli):
    cli.run("pdx", "tell", task := add(cli, "First"), "Use tabs.")
    toil = cli.register("toil")
    cli.run("pithos", "task", "supersede", task, "--run", toil, "--reason=No", "--stdin", stdin="B")
    assert [each["text"] for each in claim(cli, toil)["messages"]] == ["Use tabs."]


def test_pandora_hears_of_words_that_a_cancelled_task_never_read(cli, box):
    cli.run("pdx", "tell", task := add(cli, "First"), "Use tabs.")
    cli.run("pdx", "task", "cancel", task)
    [text] = forwarded(box)
    assert text.startswith(f"{task} ended before any run read")
    assert "pdx task replay" in cli.error("pdx", "tell", task, "More")["message"]
