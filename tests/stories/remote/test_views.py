"""Each view names a run's host, and shows no pid of that machine as one of this."""

from tests.support.cli import InProcess
from tests.support.web.ui import serving


def test_each_view_names_the_host(box, nearby, puppets):
    far, cli = nearby("build", roles=["war"], slots=2), InProcess(box)

    def said(*words):
        return box.run("pdx", *words, env={"COLUMNS": 160}).stdout

    def listed():
        return cli.json("pdx", "host", "list", "--json")["hosts"][0]

    assert "The box is closed" in said("host", "list")
    box.open()
    assert "HOST" not in said("run", "list")
    task = box.add("Work", "--to", "execute", "--in", box.repo(), "--land")
    war = puppets.next()
    box.wait(lambda: war.launch["phase"] == "live")

    # Its note of the start is withdrawn a moment after the run is live.
    box.wait(lambda: not listed()["why"], "the host to have nothing more to say")
    assert said("host", "list").split()[5:] == ["build", "ssh", "1/2", "up", "war"]
    assert listed()["run_ids"] == [war.run]
    assert "war on build " in said("status")
    assert "war on build " in said("graph", task)
    assert ", on build" in said("show", task)
    assert "- Host: build\n" in said("show", war.run)
    assert "- Pid" not in said("show", war.run)
    assert [line.split()[1:3] for line in said("run", "list").splitlines()] == [
        ["ROLE", "HOST"],
        ["war", "build"],
        ["pandora", "(here)"],
    ]
    assert "war on build " in box.error("pdx", "run", "kill")["message"]
    theirs, ours = cli.json("pdx", "run", "list", "--json")["runs"]
    assert (theirs["host"], theirs["host_pid"], theirs["pid"]) == ("build", war.launch["pid"], None)
    assert ours["pid"]
    assert not {"host", "host_pid"} & ours.keys()
    entries = cli.json("pdx", "daemon", "status")["registry"]["entries"]
    assert [(it["host"], it["pid"]) for it in entries if it["runId"] == war.run] == [
        ("build", None)
    ]
    with serving(box) as ui:
        for path in ("/", f"/task/{task}"):
            assert "war on build " in ui.ask(path).text

        far.cut()
        box.wait(lambda: listed()["unknown_run_ids"] == [war.run] and listed()["health"] == "down")
        assert f"Nothing is known of {war.run}" in said("host", "list")
        assert "war on build out of reach" in said("status")
        for path in ("/", f"/task/{task}"):
            assert "war on build out of reach" in ui.ask(path).text
    far.mend()
    box.wait(lambda: "out of reach" not in said("status"))
