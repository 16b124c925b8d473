from pdx.config.load import load
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.store.supervision import approvals

LONG = "\n".join(f"line {n} \x1b[31m" for n in range(500)) + "\nThe last words."


def test_each_kind_of_thing_is_shown_whole_by_its_id(cli, box):
    task = cli.json("pdx", "add", "Plan", "--body", LONG, "--json")["task"]["id"]
    token = cli.claim(run := cli.register("toil"))["token"]
    held = ["--run", run, "--token", token]
    note = ["task", "artifact", "add", task, *held, "--kind=note", "--title=Note", "--stdin"]
    artifact = cli.json("pithos", *note, stdin=LONG)["artifact"]["id"]
    question = cli.enqueue(run, "Which?", to="escalate", body=LONG)
    message = cli.json("pdx", "tell", task, LONG, "--json")["message"]["id"]
    look = ["add", "--run", run, "--title", "The last words."]
    wakeup = cli.json("pithos", "wakeup", *look, "--after", "2h")["wakeup"]["name"]
    monitor = cli.json("pithos", "monitor", *look, "--", "ls")["monitor"]["name"]
    store = Store(box.paths.database, lambda: load(box.paths).rules)
    with store.write() as tx:
        ask = approvals.Ask("Bash", "ls", LONG, "/", "rule", "why", "mark")
        approval = approvals.request(tx, runs.get(tx, run), ask, 60).id
    store.close()
    cli.run("pithos", "task", "fail", task, *held, "--reason", LONG)
    [alert] = box.alerts()
    [event] = box.sql("SELECT id FROM events WHERE type = 'task.failed'")
    kinds = {task: "task", question: "task", alert["id"]: "alert", approval: "approval"}
    kinds |= {artifact: "artifact", message: "message", wakeup: "schedule", monitor: "monitor"}

    for id, kind in {**kinds, event["id"]: "event"}.items():
        assert cli.json("pdx", "show", id[:-1], "--json")["kind"] == kind
        text = cli.run("pdx", "show", id).stdout
        assert id in text
        assert "The last words." in text
        assert "\x1b" not in text
    assert cli.json("pdx", "show", run.removeprefix("run_"), "--json")["run"]["id"] == run
    assert f"pdx run transcript {run}" in cli.run("pdx", "show", run).stdout
    piece = cli.json("pdx", "show", task, "--json")["piece"]
    assert [each["id"] for each in piece] == [task, question, alert["id"]]


def test_an_id_that_fits_nothing_or_several_things_is_refused(cli):
    for name in ("run_twin-one", "run_twin-two"):
        cli.register("toil", run=name)
    for given, says in {
        "twin": "run_twin-one, run_twin-two",
        "zzz": "Nothing",
        " ": "empty",
    }.items():
        assert says in cli.error("pdx", "show", given)["message"]
