"""A local harness whose server is away is waited for, under one alert."""

from tests.support.harness.llama import table
from tests.support.services import broken_site

LOADING = broken_site.says(503, {"error": {"message": "Loading model"}})
WAITS = ["sleep", "100000"]
COMPLETES = [
    *("sh", "-c"),
    "pithos task claim --scope global --capability triage && pithos task complete",
]


def ready(context=65536):
    slot, template = {"n_ctx": context}, {"supports_tools": True}
    return broken_site.says(
        200, {"default_generation_settings": slot, "chat_template_caps": template}
    )


def test_the_box_goes_on_around_a_server_that_is_away_and_tells_of_it_once(box):
    with broken_site.site(broken_site.hangs_up) as site:
        harnesses = {
            "laptop": table(site.url, "command", argv=COMPLETES),
            "spare": {"kind": "command", "argv": WAITS},
        }
        uses = {"pandora": ["laptop", "spare"], "toil": ["laptop"]}
        agents = {role: {"harness": {"use": names}} for role, names in uses.items()}
        box.write_config("agents.toml", {"harnesses": harnesses, "agents": agents})
        box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.005}})
        box.open()
        task = box.add("Look into it", "--to", "triage")
        (alert,) = box.wait(box.alerts, "an alert")
        assert alert["title"] == "The server of laptop does not answer"
        assert len(site.seen) > 6
        her = "SELECT harness FROM runs WHERE agent_kind = 'pandora'"
        assert box.wait(lambda: box.sql(her), "Pandora") == [{"harness": "spare"}]

        site.fault = LOADING
        loading = "SELECT 1 FROM pauses WHERE reason LIKE '%is loading its model%'"
        box.wait(lambda: box.sql(loading), "another look")
        assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)

        site.fault = ready()
        assert box.wait_for_task(task, "done")["attempts"] == 1
    assert [(each["id"], each["status"] == "queued") for each in box.alerts()] == [
        (alert["id"], False)
    ]
    # Its program reported nothing.
    box.wait(lambda: box.sql("SELECT 1 FROM spending WHERE role = 'toil'"), "its run's end")
    assert box.sql("SELECT cost_usd FROM spending WHERE role = 'toil'") == [{"cost_usd": 0}]


def test_the_box_stays_open_for_a_pandora_whose_model_is_loading(box):
    with broken_site.site(LOADING) as site:
        harnesses = {"laptop": table(site.url, "command", argv=WAITS)}
        box.write_config("agents.toml", {"harnesses": harnesses, "harness": {"use": ["laptop"]}})
        box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.05}})
        said = box.error("pdx", "open", "--detach")["message"]
        assert "The server of laptop is loading its model" in said
        assert "The box stays open" in said
        site.fault = ready()
        box.wait(lambda: "pdx--pandora" in box.sessions(), "Pandora")


def test_a_task_that_is_too_long_keeps_no_other_waiting(box):
    with broken_site.site(ready(8192)) as site:
        harnesses = {"laptop": table(site.url, "command", argv=COMPLETES)}
        hers = {"pandora": {"harness": {"kind": "command", "argv": WAITS}}}
        agents = {"harnesses": harnesses, "harness": {"use": ["laptop"]}, "agents": hers}
        box.write_config("agents.toml", agents)
        box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 600}})
        box.open()
        flags = ("--to", "triage", "--stdin", "--json")
        long = box.json("pdx", "add", "Long", *flags, stdin="word " * 5000)["task"]["id"]
        box.wait_for_task(box.add("Short", "--to", "triage"), "done")
        (alert,) = box.alerts()
        assert "Or shorten the task" in alert["body"]
        assert (box.task(long)["parked"], box.task(long)["attempts"]) == (alert["title"], 0)
