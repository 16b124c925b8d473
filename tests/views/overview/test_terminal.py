"""`pdx status`, `pdx graph` and the pickers, as a person meets them."""

import re
import time

import pytest
from rich.cells import cell_len

from pdx.domain.errors import Invalid
from pdx.domain.moments import parse_past
from pdx.views.overview import screen
from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.recorded_box import RecordedBox, busy


@pytest.fixture
def recorded(box):
    recorded = RecordedBox(box.paths.data, box.home)
    recorded.clock.now = time.time() - 7200
    return recorded


def terminal(box, command):
    line = f"export PDX_DATA_DIR={box.paths.data}; {command}; cat"
    box.tmux("new-session", "-d", "-s", "person", "-x", "80", "-y", "24", line)
    return lambda text: box.wait(lambda: text in box.screen("person"), text)


def test_a_box_that_was_never_set_up_is_left_as_it_is(box):
    view = InProcess(box).json("pdx", "status", "--json")
    fields = [view[name] for name in ("open", "daemon_pid", "waiting", "moving", "planned")]
    assert fields == [False, None, [], [], []]
    assert "pdx open" in InProcess(box).run("pdx", "status").stdout
    assert not box.paths.data.exists()


def test_an_empty_store_has_the_same_fields_as_none(box, tmp_path):
    none = InProcess(box).json("pdx", "status", "--json")
    assert {**RecordedBox(tmp_path / "other").view(), "ok": True, "at": none["at"]} == none


def test_it_fits_one_screen_and_says_what_it_left_out(box, recorded):
    busy(recorded)
    recorded.add(title="\x1b[2J[bold]界" * 40)
    recorded.start("triage")
    view = recorded.view()
    for width, height in ((80, 23), (80, 16), (60, 30), (130, 50)):
        lines = [line.plain for line in screen.draw(view, width, height)]
        assert len(lines) <= height
        assert max(map(cell_len, lines)) <= width
        assert "pdx approve approval_" in "\n".join(lines)

    short = InProcess(box).run("pdx", "status").stdout
    whole = InProcess(box).run("pdx", "status", "--all").stdout
    assert "planned" in short.partition("Not shown: ")[2]
    assert all(row["title"] in short for row in view["moving"][:3])
    assert "Not shown" not in whole
    assert "\x1b" not in whole
    assert "[bold]界" in whole
    assert whole.count("Tidy the changelog") == 3


def test_a_full_screen_still_says_why_a_task_failed_and_what_is_next(box, recorded, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))
    busy(recorded)
    view = recorded.view()
    text = "\n".join(line.plain for line in screen.draw(view, 80, 23))
    assert "failed: The migration needs" in text
    assert re.search(r"~/shop  next: Update the lock file\n", text)
    assert "next: " not in "".join(line.plain for line in screen.draw(view, 80, None))


def test_at_shows_the_past(box, recorded):
    task = recorded.add(title="Early")
    recorded.clock.advance(3600)
    recorded.finish()
    cli = InProcess(box)
    past = cli.json("pdx", "status", "--at", "90m", "--json")
    assert ([row["id"] for row in past["planned"]], past["open"]) == ([task], None)
    assert "as of" in cli.run("pdx", "status", "--at", "90m").stdout
    assert cli.json("pdx", "graph", task, "--at", "90m", "--json")["tasks"][0]["status"] == "queued"
    assert cli.json("pdx", "status", "--json")["planned"] == []
    assert "replay as of" in cli.error("pdx", "graph", task, "--at", "1d")["message"]
    assert "Drop one" in cli.error("pdx", "status", "--at", "1h", "--watch")["message"]


def test_times_are_read_as_people_write_them():
    now = 1_800_000_000.0
    assert parse_past("2h ago", now) == parse_past(str(now - 7200), now) == now - 7200
    assert parse_past("2027-01-15T07:00Z", now) == now - 3600
    assert now - 86400 < parse_past("3:15", now) <= now
    for bad in ("", "soon", "25:00", "2027-13-01", "2999-01-01", "0001-01-01"):
        with pytest.raises(Invalid, match="Give a"):
            parse_past(bad, now)


def test_a_graph_draws_forks_and_joins(box, recorded):
    top = recorded.add(title="Top")
    sides = [recorded.add(title=title, after=[top]) for title in ("Left", "Right")]
    recorded.add(title="Join", after=sides)
    lines = InProcess(box).run("pdx", "graph", sides[0]).stdout.splitlines()
    assert [line[:16].rstrip() for line in lines[2:10:2]] == [
        "◇   triage Top",
        "├─◇ triage Left",
        "◇ │ triage Right",
        "◇─╯ triage Join",
    ]


def test_a_graph_shows_what_each_run_wrote(box, recorded):
    drawn = InProcess(box).run("pdx", "graph", busy(recorded), "--files").stdout
    assert "$0.77 · 3 files" in drawn
    assert re.search(r"src/\n\W+cart.py  ! also run_.*\n\W+models/\n\W+saved.py\n", drawn)


def test_a_schedule_is_part_of_the_plan(box):
    cli = InProcess(box)
    cli.run("pdx", "schedule", "add", "nightly", "--every", "10m", "--title", "Sweep")
    assert "Scheduled: nightly at " in cli.run("pdx", "status").stdout


def test_a_picker_searches_in_a_terminal_and_lists_without_one(box, recorded):
    recorded.add("design", title="One")
    recorded.add("triage", title="Two")
    for capability, command in (("design", "git push"), ("triage", "npm publish")):
        recorded.ask(recorded.start(capability)[0], command, seconds=86400)
    listed = InProcess(box).error("pdx", "approve")["message"]
    assert "git push" in listed
    assert "npm publish" in listed

    shows = terminal(box, "pdx approve")
    shows("git push")
    box.tmux("send-keys", "-t", "=person:", "publish")
    box.wait(lambda: "git push" not in box.screen("person"), "the search to narrow")
    box.tmux("send-keys", "-t", "=person:", "Enter")

    shows("Approved for toil: npm publish")
    statuses = box.sql("SELECT status FROM approvals ORDER BY rowid")
    assert [row["status"] for row in statuses] == ["pending", "approved"]


def test_twelve_waiting_items_fit_a_small_screen_and_more_say_where_they_are(recorded):
    def drawn(failures):
        for number in failures:
            recorded.add(title=f"Change {number} " * 9)
            recorded.fail(reason=f"Cause {number}")
        view = recorded.view()
        text = "\n".join(line.plain for line in screen.draw(view, 80, 23))
        return sum(item["command"] in text for item in view["waiting"]), text

    assert drawn(range(12))[0] == 12
    shown, text = drawn(range(12, 40))
    assert f"Waiting on you (40)  {40 - shown} not shown: pdx status --all" in text


def test_a_command_that_takes_a_task_lists_tasks_in_columns(box, recorded):
    held = {recorded.add(kind, title=f"Do {kind}"): kind for kind in ("triage", "intake")}
    for kind in held.values():
        recorded.start(kind)
    lines = InProcess(box).error("pdx", "task", "kill", "--reason", "x")["message"].splitlines()[1:]
    assert {line.split()[0]: line.split()[-1] for line in lines} == held
    assert len({line.index("Do ") for line in lines}) == 1
    assert (
        "no task held by an interactive run"
        in InProcess(box).error("pdx", "task", "show")["message"]
    )


def test_attach_with_no_terminal_lists_the_sessions(box, recorded):
    recorded.add("design", title="One")
    runs = recorded.launch("escalate"), recorded.start("design")[0]
    listed = InProcess(box).error("pdx", "attach")["message"]
    assert all(run in listed for run in runs)
    assert "needs a terminal" in InProcess(box).error("pdx", "attach", "greed")["message"]


def test_watch_and_the_status_line_follow_an_open_box(box):
    fagent.install(box)
    box.open()
    shows = terminal(box, "pdx status --watch")
    shows("Nothing waits on you")

    def status_line():
        return box.tmux("show-options", "-v", "-t", "pdx--pandora", "@pdx_status", check=False)

    box.wait(lambda: "nothing waits on you" in status_line(), "the status line")
    box.add("Which colour?", "--to", "escalate")
    shows("Which colour?")
    box.wait(lambda: "1 waiting on you" in status_line(), "the status line to change")
    assert box.json("pdx", "status", "--json")["daemon_pid"]
    box.close()
    shows("Pandora's Box closed")


def test_the_status_line_counts_work_as_it_moves(box):
    hang = fagent.on("execute", fagent.do("hang"), title="Slow")
    write = fagent.do("write", path="{title}")
    fagent.install(box, hang, fagent.on("execute", write, fagent.do("commit")))
    check = ["sh", "-c", "test ! -e Stuck || exec sleep 600"]
    box.write_config("supervisor.toml", {"landing": {"check": check}})
    box.open()
    place = ("--to", "execute", "--in", box.repo(), "--land")
    box.add("Round the totals once", *place)
    shows = terminal(box, f"env -u TMUX TMUX_TMPDIR={box.tmux_dir} pdx attach")
    shows("nothing waits on you | 1 landed, last: Round the totals once")

    for title in ("Slow one", "Slow two", "Stuck"):
        box.add(title, *place)
    box.add("Which colour?", "--to", "escalate")

    shows("1 waiting on you: pdx status | 2 at work | 1 landing | 1 land")
