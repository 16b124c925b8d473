"""The parts of the tour that run with the box open, in their order."""

import json
import math
import time
from datetime import UTC, datetime

from tests.releases.tour.notebook import command_name
from tests.support.harness import sessions
from tests.support.services import loopback
from tests.support.services.discord_server import TOKEN


def start(tour, discord, hook):
    outside = loopback.environment(tour.box.root, discord.url)
    outside |= {"PDX_DISCORD_TOKEN": TOKEN, "PDX_NOTIFY_URLS": hook.url}
    tour.call("pdx open --detach --json", env=outside)
    tour.call("pdx notify test --json", env=outside)
    tour.box.wait(lambda: '"connected"' in tour.box.paths.log.read_text(), "the bot to connect")


def work_by_agents(tour, discord):
    box, call, ids, agents = tour.box, tour.call, tour.ids, tour.agents

    def add(name, flags):
        queued = call(f"pdx add {name} --body Wombats. {flags} --json")
        ids[name.lower()] = queued["task"]["id"]
        return queued

    in_repo = "--to execute --in {repo}"
    ids["land"] = add("Change", f"{in_repo} --hold")["land"]["id"]
    for answer in ("send-back {land} Again", "land {land}"):
        box.wait(lambda: box.task(ids["land"])["parked"], "the change to be held")
        call("pdx diff {land} --json")
        call(f"pdx {answer} --json")
    box.wait_for_task(ids["land"], "done")
    box.wait_for_task(add("Changed", "--to execute --in {doubted}")["land"]["id"], "done")
    for name in ("Changelog", "Changeling"):
        box.wait_for_task(add(name, f"{in_repo} --worktree")["task"]["id"], "done")
    for name, flags in (
        ("Build", f"{in_repo} --land"),
        ("Spend", in_repo),
        ("Design", "--to design"),
        ("Endless", ""),
    ):
        task = add(name, flags)["task"]["id"]
        # A run with hooks starts with its task claimed, and logs no claim.
        first_step = box.wait(lambda task=task: agents.log(task_id=task), f"work on {name}")[0]
        ids[f"{name.lower()}_run"] = first_step["run_id"]
    add("Waiting", "--after {design}")
    add("Ready", "--to design")

    discord.say("Sitrep?")
    tour.note("pithos reply", json.loads(agents.wait_for("run", role="pandora")["stdout"]))
    tour.wait_until_only("pandora", "greed", "toil", "war", "war")
    tour.wait_for_rows("worktrees", "kept_reason IS NOT NULL", 2)
    tour.calls("""
        pdx schedule add nightly --cron '0 3 1 1 *' --tz UTC --title Tidy --in {repo} --json
        pdx schedule add yearly --every 365d --recipe look --set what=logs --json
        pdx schedule add spare --every 365d --title Spare --json
        pdx schedule remove spare --json
        pdx monitor add files --every 1h --in {repo} --json -- ls
        pdx monitor add spare --every 1h --json -- true
        pdx monitor remove spare --json
    """)
    tour.wait_for_rows("monitors", "output IS NOT NULL")


def use_sockets(tour):
    control, intake = tour.box.paths.control_socket, tour.box.paths.intake_socket
    queued = tour.send(intake, "event", title="Build failed", body="Wombats.", key="build-7")
    tour.box.wait_for_task(queued["data"]["task_id"], "done")
    queued = tour.call("pdx intake 'Disk full' --body Wombats. --json")
    tour.box.wait_for_task(queued["task_id"], "done")
    tour.send(intake, "recipe", recipe="look", set={"what": "disks"})
    tour.send(intake, "refusal", title="No body")
    tour.call("pdx recipe run look --set what=wombats --json")
    for kind in ("ping", "status"):
        tour.send(control, kind, kind=kind)
    tour.send(control, "refusal", kind="dance")
    tour.send(control, "kill", kind="kill", task=tour.ids["endless"], reason="Enough")
    tour.wait_for_rows("tasks", "title LIKE 'Look at%' AND status = 'done'", 2)


def _hook(tour, run, event, flags="", **facts):
    argv = ["pdx", "hook", "--run", tour.ids[run], *flags.split(), event]
    answer = tour.box.run(*argv, stdin=json.dumps(facts)).stdout
    return answer and tour.note(f"pdx hook {event}", json.loads(answer))


def _spend(tour, run, usd):
    log = tour.box.root / f"{run}.jsonl"
    _hook(tour, run, "SessionStart", transcript_path=str(log))
    tokens = ("input", "output", "cache_read_input", "cache_creation_input")
    content = [
        {"type": "text", "text": "Writing it down."},
        {"type": "tool_use", "id": "call", "name": "Write", "input": {"file_path": "notes.md"}},
    ]
    usage = {f"{kind}_tokens": 100 for kind in tokens}
    turn = sessions.claude("assistant", content, id="turn", model="scripted", usage=usage)
    sessions.append(log, turn, {"type": "cost-state", "totalCostUSD": usd})
    write = {"tool_name": "Write", "tool_input": {"file_path": "notes.md"}}
    _hook(tour, run, "PreToolUse", **write)
    return write


def ask_for_approvals(tour, background):
    """Returns the function that makes a run ask. The gate only judges the command."""

    def ask(target):
        command = f"make deploy {target}"
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        background.submit(_hook, tour, "build_run", "PreToolUse", "--ask-seconds 600", **call)
        tour.ids["approval"] = tour.wait_for_rows("approvals", f"summary = '{command}'")["id"]

    _hook(tour, "build_run", "PostToolUse", **_spend(tour, "build_run", 0.25))
    ask("staging")
    tour.calls("""
        pdx approve {approval} --always --json
        pdx approvals --standing --json
        pdx approvals --revoke {approval} --json
    """)
    ask("production")
    tour.call("pdx deny {approval} --reason Never --json")
    ask("docs")
    return ask


def stop_on_a_budget(tour):
    _spend(tour, "spend_run", 6.5)
    tour.wait_until_only("pandora", "greed", "war")


def look(tour):
    tour.calls("""
        pdx --help-json
        pithos --help-json
        pandora-spawn --help-json
        pandora-spawn preview --agent war --scope repo:{repo}
        pdx approvals --all --json
        pdx attach --json
        pdx budget show --json
        pdx cost --json
        pdx report --json
        pdx daemon status
        pdx export exported --json
        pdx gate check 'make deploy' --cwd {repo} --json
        pdx gate check ls --role war --json
        pdx graph {change} --all --json
        pdx graph {build} --files --json
        pdx graph {plan} --json
        pdx monitor list --json
        pdx recipe list --json
        pdx recipe show feature --json
        pdx recipe run bugfix --in {repo} --set bug=Totals --dry-run --json
        pdx repo add {repo} --no-check --json
        pdx repo list --json
        pdx run list --all --json
        pdx schedule list --json
        pdx search wombats --limit 100 --json
        pdx status --all --json
        pdx task list --json
        pdx worktree list --json
        pithos briefing --json
        pithos events tail --limit 1000
        pithos graph inspect --all --json
        pithos search wombats --limit 100 --json
        pithos task inspect {build} --json
        pithos task inspect {land} --json
        pithos zoom --json
        pithos zoom {change} --json
    """)
    # A rewind goes to a whole second, and this one must come after all of the above.
    moment = math.ceil(time.time())
    tour.box.wait(lambda: time.time() > moment, "the next second")
    tour.call(f"pdx status --at {datetime.fromtimestamp(moment, UTC).isoformat()} --json")
    for line in ("pdx run transcript {build_run} --json", "pdx daemon logs --limit 1"):
        argv = line.format(**tour.ids).split()
        for answer in map(json.loads, tour.box.run(*argv).stdout.splitlines()):
            # What a log line's `data` holds depends on the line.
            tour.note(command_name(argv), answer | ({"data": {}} if "data" in answer else {}))


def pause(tour):
    tour.call("pdx pause --reason Lunch --json")
    _hook(tour, "design_run", "PreToolUse", tool_name="Read", tool_input={"file_path": "a"})
    tour.call("pdx status --json")
    for table in ("discord_outbox", "notified", "hook_cursors"):
        tour.wait_for_rows(table, "true")


def wind_down(tour):
    box, call, ids = tour.box, tour.call, tour.ids
    box.tmux("new-session", "-d", "-s", "terminal", "env -u TMUX tmux attach -t =pdx--pandora")
    box.wait(lambda: box.tmux("list-clients").strip(), "a tmux client")
    inside = {"TMUX": box.tmux("display", "-p", "#{socket_path},#{pid},0").strip()}
    call("pdx run show {design_run}", env=inside)
    call("pdx task show {design}", env=inside)
    tour.calls("""
        pdx deny {approval} --json
        pdx task cancel {ready} --reason No --json
        pdx budget raise day_usd 200 --json
        pdx task cancel {spend} --reason Dear --json
        pdx resume --json
        pdx task kill {build} --reason Enough --json
    """)
    ids["moved"] = call("pdx demote {design_run} --json")["run"]["id"]
    tour.agents.wait_for("resume", run_id=ids["moved"])
    call("pdx promote {moved} --json")
    ids["endless"] = call("pdx add Endless --json")["task"]["id"]
    ids["endless_run"] = tour.agents.wait_for("claim", task_id=ids["endless"])["run_id"]
    call("pdx run kill {endless_run} --reason Enough --json")
    call(f"pdx dismiss {box.alerts('interrupt')[-1]['id']} --json")
