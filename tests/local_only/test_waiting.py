"""Whole boxes: work that waits for a local harness or for the person, and the sandbox."""

import json

import pytest

# Each leaves its name where the test can count it. `laptop` gives up on whatever it takes.
TAKE = 'echo "$0" >> "$HOME/ran"; pithos task claim && pithos task {} '
ID = "$(pithos run inspect $PITHOS_RUN_ID | grep -o 'task_[a-z]*-[a-z-]*' | head -1)"
CLOUD = {"kind": "command", "argv": ["sh", "-c", TAKE.format(f"complete {ID}"), "cloud"]}
LAPTOP = {
    "kind": "command",
    "argv": ["sh", "-c", TAKE.format(f"fail {ID} --reason Hard"), "laptop"],
    "local": True,
}


def use(box, *names):
    idle = {"kind": "command", "argv": ["sleep", "100000"]}
    agents = {"toil": {"harness": {"use": names}}, "pandora": {"harness": idle}}
    harnesses = {"cloud": CLOUD, "laptop": LAPTOP}
    box.write_config("agents.toml", {"harnesses": harnesses, "agents": agents})


def ran(box):
    return (box.home / "ran").read_text().split()


def command_for(box, task, reason):
    """What the person is given, once `pdx status` gives this reason. It is absent during a try."""

    def waiting():
        status = box.json("pdx", "status", "--json")
        shown = json.dumps([row for row in status["planned"] if row["id"] == task])
        return reason in shown and status["waiting"]

    (item,) = (each for each in box.wait(waiting, reason) if each["alert_kind"] == "holdup")
    return item["command"]


def wait_for_no_holdup(box):
    box.wait(lambda: {each["status"] for each in box.alerts("holdup")} == {"done"}, "no holdup")


def test_local_only_work_waits_for_a_local_harness_and_local_work_for_the_person(box):
    vault, shop = box.repo("vault"), box.repo("shop")
    box.write_config("supervisor.toml", {"landing": {"repos": {str(vault): {"local_only": True}}}})
    use(box, "cloud")
    box.open()

    secret = box.add("Secret", "--in", vault)
    command = command_for(box, secret, "until agents.toml gives toil a local harness")
    assert command.endswith("agents.toml")
    assert box.task(secret)["attempts"] == 0

    use(box, "laptop", "cloud")
    box.wait_for_task(secret, "failed")
    wait_for_no_holdup(box)
    ordinary = box.add("Ordinary", "--in", shop)
    box.wait_for_task(ordinary, "failed")
    use(box, "cloud")
    box.run("pdx", "task", "replay", ordinary)
    command = f"pdx task allow-cloud {ordinary}"
    assert command_for(box, ordinary, command) == command
    assert ran(box) == ["laptop", "laptop"]

    # It holds up nothing behind it.
    box.wait_for_task(box.add("Another", "--in", shop), "done")
    box.run(*command.split())
    box.wait_for_task(ordinary, "done")
    assert ran(box) == ["laptop", "laptop", "cloud", "cloud"]
    wait_for_no_holdup(box)
    assert len(box.alerts("holdup")) == 2


@pytest.mark.sandbox
def test_the_sandbox_hides_the_repo_from_a_cloud_run_though_config_shows_its_folder(box):
    vault, shop = box.repo("src/vault"), box.repo("src/shop")
    (vault / "recipe.txt").write_text("quokka\n")
    # No gate sees what a command harness does.
    look = f"cat {shop}/README.md {vault}/recipe.txt; pdx task list --json; "
    look += f"pithos task claim; pithos task complete {ID}"
    cloud = {"kind": "command", "argv": ["sh", "-c", look]}
    agents = {
        "toil": {"harness": {"use": ["cloud"]}},
        "envy": {"harness": {"use": ["laptop"]}},
        "pandora": {"harness": {"kind": "command", "argv": ["sleep", "100000"]}},
    }
    harnesses = {"cloud": cloud, "laptop": {**cloud, "local": True}}
    box.write_config("agents.toml", {"harnesses": harnesses, "agents": agents})
    sandbox = {"enabled": True, "roles": ["toil", "envy"], "read": [str(vault.parent)]}
    repos = {str(vault): {"local_only": True}}
    box.write_config("supervisor.toml", {"landing": {"repos": repos}, "sandbox": sandbox})
    box.add("Count wombats", "--in", vault)
    box.open()

    def printed(capability):
        task = box.wait_for_task(box.add("Look", "--to", capability), "done")
        (run,) = box.sql("SELECT id FROM runs WHERE last_task_id = ?", task["id"])
        log = box.paths.run_files(run["id"]).stdout
        box.wait(lambda: '"tasks"' in log.read_text(), "its list of tasks")
        return {word for word in ("scratch", "quokka", "wombats") if word in log.read_text()}

    assert printed("triage") == {"scratch"}
    assert printed("clarify") == {"scratch", "quokka", "wombats"}
