"""Commands that settle tasks take several, and a person need give no reason."""


def test_several_are_cancelled_and_replayed_together_or_not_at_all(cli, box):
    ids = [cli.json("pdx", "add", title, "--json")["task"]["id"] for title in "ab"]
    assert "task_nothing" in cli.error("pdx", "task", "cancel", *ids, "task_nothing")["message"]
    assert {box.task(id)["status"] for id in ids} == {"queued"}

    cancelled = cli.json("pdx", "task", "cancel", *ids, ids[0][5:], "--json")["tasks"]
    assert [(task["id"], task["status"]) for task in cancelled] == [(i, "cancelled") for i in ids]
    assert cli.run("pdx", "task", "replay", *ids).stdout == "".join(f"Requeued {i}.\n" for i in ids)
    assert cli.json("pdx", "task", "cancel", ids[0], "--json").keys() == {"ok", "task"}


def test_an_agent_still_owes_a_reason(cli):
    task, env = (
        cli.json("pdx", "add", "a", "--json")["task"],
        {"PITHOS_RUN_ID": cli.register("pandora")},
    )
    for verb in ("cancel", "replay", "drop"):
        assert "--reason" in cli.error("pdx", "task", verb, task["id"], env=env)["message"]
