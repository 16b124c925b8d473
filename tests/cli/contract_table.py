"""The interface that the original's scripts rely on: a command line, and what it must give.

A shape is a dict with exactly those keys, a list of one shape for one or more such items, a type,
a compiled pattern, or a plain value. `{name}` in a line or a value is filled from the world that
test_contract.py builds.
"""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    line: str
    # The JSON's shape, a pattern for text, or a Refused.
    gives: object
    stdin: str | None = None
    env: dict = field(default_factory=dict)
    # It ends something, so it cannot be run twice on one open box.
    once: bool = False


@dataclass(frozen=True)
class Refused:
    code: str
    exit: int
    # Part of the message, so that a row cannot pass by failing for another reason.
    says: str


def invalid(says):
    return Refused("VALIDATION_ERROR", 2, says)


def missing(says):
    return Refused("NOT_FOUND", 3, says)


def ok(**fields):
    return {"ok": True, **fields}


def text(pattern):
    return re.compile(pattern, re.DOTALL)


def state(task, status, **more):
    return {"id": task, "status": status, **more}


TIME = text(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
NEW_TASK = text(r"task_[a-z]+-[a-z]+-[a-z]+")
MAYBE = str | None
STALE = Refused("STALE_TOKEN", 4, "token")
SCOPE = {
    **dict.fromkeys(["id", "kind"], str),
    **dict.fromkeys(["canonical_path", "parent_repo_path", "archived_at", "description"], MAYBE),
}
USED_SCOPE = SCOPE | {"task_count": int, "run_count": int, "path_missing": bool}
RUN = {
    **dict.fromkeys(["id", "agent", "mode", "scope_id", "status", "session_id"], str),
    **dict.fromkeys(["harness_kind", "session_log_path"], str),
    "task_id": MAYBE,
    "has_claimed_task": bool,
    "created_at": TIME,
    "updated_at": TIME,
}
CHAIN = {
    "policy": "auto",
    "applied": "depends_on_held",
    "held_task_id": "{held}",
    "source_task_id": None,
    "source_kind": None,
    "implicit_dependency_ids": ["{held}"],
    "final_dependency_ids": ["{held}"],
}
ARTIFACT = {
    **dict.fromkeys(["id", "task_id", "run_id", "kind", "title"], str),
    "status": "active",
    "created_at": TIME,
}
REJECTED = ARTIFACT | {
    "status": "rejected",
    "rejected_at": TIME,
    "rejected_by_run_id": "run_toil",
    "rejection_reason": "Old",
}
EVENT = {
    "id": text("event_[0-9a-f]{16}"),
    "type": str,
    "payload": dict,
    "created_at": TIME,
    **dict.fromkeys(["task_id", "run_id", "actor_run_id"], MAYBE),
}
SUMMARY = {
    **dict.fromkeys(["id", "scope_id", "scope_kind", "capability", "status", "title"], str),
    **dict.fromkeys(["canonical_path", "parent_repo_path", "scope_description"], MAYBE),
    "created_at": TIME,
    "completed_at": MAYBE,
}
DETAIL = {
    **SUMMARY,
    **dict.fromkeys(["fencing_token", "attempts", "claim_sequence", "max_attempts"], int),
    "body": str,
    "result": dict,
}
GATE = {
    "target_task_id": "{held}",
    "state": "open",
    "members": [dict.fromkeys(["task_id", "canonical_task_id", "status"], str)],
}
INSPECTION = ok(
    task=DETAIL | {"claimable": False, "unresolved_dependency_ids": [], "gates": [GATE]},
    dependencies=[DETAIL],
    dependents=[DETAIL],
    source=SUMMARY | {"id": "{ready}", "source_kind": "about"},
    attached_context=[],
    lineage=[
        {
            "depth": 1,
            "via_task_ids": ["{gated}"],
            "task": DETAIL | {"claimable": bool, "unresolved_dependency_ids": [], "gates": []},
            "supersedes": None,
            "superseded_by": None,
            "artifacts": [dict.fromkeys(["id", "kind", "title", "body", "created_at"], str)],
        }
    ],
    supersedes=None,
    superseded_by=None,
    artifacts=[],
    repair_alert_kind=None,
    late_growth_markers=[],
)
NODE = SUMMARY | {
    "claimable": False,
    "unresolved_dependency_ids": [],
    "preview": "Build",
    "supersedes_task_id": None,
    "superseded_by_task_id": None,
    "artifact_refs": [],
    "requirement_status": {"missing_required": ["test_log"]},
}
BLOCKED = SUMMARY | {"unresolved_dependency_ids": list, "gates": list, "blockers": list}
HELP = {
    **dict.fromkeys(["tool", "name", "path", "command", "fullPath"], str),
    "pathSegments": [str],
    **dict.fromkeys(["usage", "description"], str),
    "subcommands": [dict],
}
PREVIEW = {
    "agent": "war",
    "mode": "afk",
    "runId": "run_x",
    "sessionId": "{uuid}",
    "scopeId": "repo:{repo}",
    "cwd": "{repo}",
    "logicalName": text("pdx--war__repo-.*"),
    "harness": {"kind": "claude", "argv": [str], "env": dict},
    "sessionLogPath": text(r".*/\.claude/projects/.*\.jsonl"),
    "prompt": str,
    "notes": list,
    "provenance": dict,
}
DAEMON = ok(
    daemon={
        "running": False,
        "target": str,
        "socket_path": text(r".*/pdx\.sock"),
        "intake_socket": text(r".*/intake\.sock"),
        "trouble": None,
    },
    registry={"entries": []},
    queue={"claimable": 1, "by_scope_capability": {"global": {"triage": 1}}},
    caps={"max_afk": 4, "afk_used": 0},
)
MESSAGE = {"id": "{message}", "sender": "person", "text": "Sitrep?", "created_at": TIME}
UTC_TIME = text(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
WAKEUP = {
    **dict.fromkeys(["name", "kind", "time_zone", "title", "body"], str),
    **dict.fromkeys(["cron", "every_seconds", "capability", "directory", "recipe"]),
    **dict.fromkeys(["fired_at", "last_task_id", "unfinished_task_id", "problem"]),
    **dict.fromkeys(["worktree", "land"], False),
    "next_at": UTC_TIME,
    "values": {},
    "wakes": "toil",
    "skipped": 0,
}
MONITOR = {
    **dict.fromkeys(["name", "title", "directory"], str),
    **dict.fromkeys(["next_at", "expires_at"], UTC_TIME),
    **dict.fromkeys(["changed_at", "problem"]),
    "argv": ["ls"],
    "every_seconds": 300.0,
    "timeout_seconds": 60.0,
    "wakes": "toil",
    "has_baseline": False,
    "failures": 0,
}

UPSERT = "pithos run upsert --mode afk --cwd . --session-log-path log --session-id s"
ENQUEUE = "pithos task enqueue --scope global --title Next"
TOIL, HOLDS = "--run run_toil", "--run run_toil --token 1"
SPAWN = "pandora-spawn preview --scope repo:{repo} --run run_x --cwd {repo} --session-id"

# fmt: off
ROWS = [
    Row("pithos --help-json", HELP),
    Row("pithos init", ok()),
    Row("pithos scope upsert --kind repo --path spare/ --description Shop",
        ok(scope=SCOPE | {"id": "repo:{root}/spare", "description": "Shop"})),
    Row("pithos scope upsert --kind worktree --path home --parent-repo repo",
        ok(scope=SCOPE | {"id": "worktree:{root}/home", "parent_repo_path": "{repo}"})),
    Row("pithos scope upsert --kind worktree --path home", invalid("--parent-repo")),
    Row("pithos scope upsert --kind repo --path nowhere", invalid("nowhere")),
    Row("pithos scope list --all", ok(scopes=[USED_SCOPE])),
    Row("pithos scope archive repo:{root}/spare", ok(action="deleted", scope=USED_SCOPE)),
    Row("pithos scope archive repo:{repo}", invalid("live")),
    Row("pithos scope archive repo:/nowhere", missing("/nowhere")),

    Row(UPSERT + " --agent envy --scope global --harness-kind pi",
        ok(run=RUN | {"id": text("run_[a-z]+-[a-z]+-[a-z]+"), "status": "live"})),
    Row(UPSERT + " --agent sloth --scope global --harness-kind pi", invalid("sloth")),
    Row("pithos run inspect run_toil", ok(run=RUN | {"task_id": "{held}"})),
    Row("pithos run inspect run_nobody", missing("run_nobody")),
    Row("pithos run cleanup --run run_toil --reason Gone", ok(run=RUN | {"status": "failed"})),
    Row("pithos run timeout --run run_idle --reason Slow", ok(run=RUN | {"status": "timed_out"})),
    Row("pithos run timeout --run run_toil --reason Slow", invalid("run_toil")),
    Row("pithos run interrupt --run run_idle --reason Stop",
        ok(run=RUN | {"status": "cancelled"}, interrupted_task=None)),
    Row("pithos run interrupt --task {held} --reason Stop",
        ok(run=RUN | {"id": "run_toil"}, interrupted_task={"id": "{held}", "scope_id": "global"})),
    Row("pithos run interrupt --reason Stop", invalid("exactly one")),

    Row(ENQUEUE + " --capability design --stdin",
        ok(task=state(NEW_TASK, "queued"), chain=CHAIN, waits_for=["{held}"]),
        stdin="Body", env={"PITHOS_RUN_ID": "run_toil"}),
    Row(ENQUEUE + f" --capability design {TOIL}", invalid("--stdin"), stdin="Body"),
    Row(ENQUEUE + f" --capability design {TOIL} --stdin", invalid("empty"), stdin=""),
    Row(ENQUEUE + f" --capability intake {TOIL} --stdin", invalid("may not"), stdin="Body"),
    Row(ENQUEUE + f" --capability design {TOIL} --stdin --after task_no", missing("task_no"),
        stdin="Body"),
    Row("pithos task claim --run run_idle --scope global --capability triage",
        ok(task=state("{ready}", "claimed", token=1, capability="triage", title=str, body=str))),
    Row("pithos task claim --run run_envy --scope global --capability intake",
        Refused("NO_CLAIMABLE_WORK", 5, "intake")),
    Row("pithos task claim --scope global --capability triage", invalid("PITHOS_RUN_ID")),
    Row("pithos task heartbeat --run run_idle", ok(status="live")),
    Row("pithos task heartbeat --run run_idle", invalid("run_toil"),
        env={"PITHOS_RUN_ID": "run_toil"}),
    Row("pithos task heartbeat --task {held} " + HOLDS, ok(status="running")),
    Row("pithos task heartbeat --task {held} " + TOIL, invalid("both")),
    Row("pithos task complete " + HOLDS + " {held} --stdin", ok(task=state("{held}", "done")),
        stdin='{"summary": "Done"}'),
    Row("pithos task complete {held} --run run_toil --token 99999999999999999999", STALE),
    Row("pithos task complete {build} --run run_war --token 1", invalid("test_log")),
    Row("pithos task fail {held} --reason Stuck " + HOLDS, ok(task=state("{held}", "failed"))),
    Row("pithos task cancel {ready} --reason No " + TOIL, ok(task=state("{ready}", "cancelled"))),
    Row("pithos task cancel {done} --reason No " + TOIL, invalid("done")),
    Row("pithos task replay {broken} --run run_pandora --token 1 --reason Again",
        ok(task=state("{broken}", "queued"), repair_alert=state("{alert}", "done"))),
    Row("pithos task replay {broken} --run run_pandora --token 2 --reason Again", STALE),
    Row("pithos task supersede {gated} --reason Better --stdin " + TOIL,
        ok(task=state(NEW_TASK, "queued", scope_id="global", capability="review"),
           supersession={"old_task_id": "{gated}", "new_task_id": NEW_TASK,
                         "retargeted_dependent_task_ids": ["{last}"]}),
        stdin="Body"),
    Row("pithos task inspect {gated} --json", INSPECTION),
    Row("pithos task inspect {done} --full",
        text(r"# task_\S+ \[triage\] \[done\] Plan\n.*Évidence.*")),
    Row("pithos task inspect {done} --full --json", invalid("--full")),

    Row("pithos task artifact add {held} --kind note --title Note " + HOLDS, ok(artifact=ARTIFACT)),
    Row("pithos task artifact add {held} --kind Note --title Note " + HOLDS, invalid("snake")),
    Row("pithos task artifact add {held} --kind shot --title Shot --image no.png " + HOLDS,
        invalid("No such file")),
    Row("pithos task artifact show {artifact} --image", missing("has no image")),
    Row("pithos task artifact reject {artifact} --reason Old " + HOLDS, ok(artifact=REJECTED)),
    Row("pithos task artifact list {held} --json", ok(artifacts=[ARTIFACT])),
    Row("pithos task artifact show {artifact} --json",
        ok(artifact=ARTIFACT | {"body": "Évidence"})),
    Row("pithos task artifact show artifact_no", missing("artifact_no")),

    Row("pithos graph inspect --scope repo:{repo} --status claimed --search BUI --since 7d --json",
        ok(graph={"selector": {"kind": "scope", "value": "repo:{repo}"}, "nodes": [NODE],
                  "edges": [], "late_growth_markers": []})),
    Row("pithos graph inspect --all", text(r".*\n- task_\S+ \[triage\] \[done\] Plan\n.*")),
    Row("pithos graph inspect --all --task {held}", invalid("exactly one")),
    Row("pithos events tail --limit 5", ok(events=[EVENT])),
    Row("pithos briefing --agent toil --json",
        ok(ready=[SUMMARY], blocked=[BLOCKED], recentlyCompleted=[SUMMARY], history=dict)),
    Row("pithos search Évidence --json", ok(hits=[dict], partial=False)),
    Row("pithos zoom --json", ok(chains=list, stretches=list)),
    Row("pithos remember Noted " + TOIL, ok(memory=dict)),
    Row("pithos suggest Typo " + TOIL, ok(outcome="added", note=str, suggestion=dict)),
    Row("pithos monitor list " + TOIL, ok(monitors=[])),
    Row("pithos wakeup list " + TOIL, ok(wakeups=[])),
    Row("pithos wakeup add --after 2h --title Look " + TOIL, ok(wakeup=WAKEUP)),
    Row("pithos wakeup add --after 2h --title Look --run run_idle", invalid("holds no task")),
    Row("pithos wakeup remove {wakeup} --run run_war", ok(removed="{wakeup}")),
    Row("pithos wakeup remove {wakeup} " + TOIL, invalid("not yours")),
    Row("pithos monitor add --title Look " + TOIL + " -- ls", ok(monitor=MONITOR)),
    Row("pithos monitor add --title Look --run run_war -- git push", invalid("gate")),
    Row("pithos monitor remove {monitor} --run run_war", ok(removed="{monitor}")),
    Row("pithos monitor remove monitor_no --run run_war", missing("monitor_no")),
    Row("pithos inbox --run run_pandora", ok(messages=[MESSAGE], unread=0)),
    Row("pithos inbox " + TOIL, ok(messages=[], unread=0)),
    Row("pithos reply {message} --stdin --run run_pandora", ok(message_id="{message}", posts=1),
        stdin="Fine."),
    Row("pithos reply {message} --stdin " + TOIL, invalid("Only Pandora"), stdin="Fine."),
    Row(ENQUEUE + " --capability triage --stdin --about {done} --about={ready} " + TOIL,
        invalid("--about takes one task"), stdin="Details."),
    Row("pithos scope list", Refused("USER_ERROR", 1, "README.md"),
        env={"PITHOS_DB": "{data}/README.md"}),

    Row("pdx --help-json", HELP),
    Row("pdx init", text(r"Data dir: \S+/data\nUser dir: \S+/data/config\n")),
    Row("pdx init --clean --nuke", invalid("--nuke")),
    Row("pdx daemon status --data-dir {data}", DAEMON, env={"PITHOS_DB": "/nowhere"}),
    Row("pdx daemon status", Refused("CONFIG_ERROR", 2, "overlaps"),
        env={"PDX_USER_DATA_DIR": "{root}"}),
    Row("pdx daemon logs --limit 5 --all", invalid("conflict")),
    Row("pdx run kill run_nobody --reason Stop", Refused("NOT_FOUND", 2, "run_nobody")),
    Row("pdx run transcript run_pdx_system", invalid("run_pdx_system")),
    Row("pdx host list --json", ok(hosts=[])),
    Row("pdx host give-up build", Refused("NOT_FOUND", 2, "[hosts.NAME]")),
    Row("pdx show nothing", Refused("NOT_FOUND", 2, "nothing")),
    Row("pdx task edit {ready} --priority 2 --json", ok(task=dict)),
    Row("pdx task edit {build} --title New", invalid("pdx tell")),
    Row("pdx task drop {ready} --json", ok(dropped=[dict])),
    Row("pdx task drop {ready} --reason No", invalid("or Pandora"),
        env={"PITHOS_RUN_ID": "run_war"}),
    Row("pdx task allow-cloud {build}", invalid("Nothing in the chain")),
    Row("pdx task allow-cloud {build}", invalid("Only a person"), env={"PITHOS_RUN_ID": "run_war"}),
    Row("pdx suggestion list --json", ok(suggestions=[dict])),
    Row("pdx suggestion accept {idea} --json", ok(suggestion=dict, task=dict, unchecked=True)),
    Row("pdx suggestion dismiss {idea} --json", ok(suggestions=[dict])),
    Row("pithos propose Why --memory Fact --evidence {done} --run run_curator", ok(proposal=dict)),
    Row("pithos propose Why --memory Fact --evidence {done} " + TOIL, invalid("Only the curator")),
    Row("pdx proposal list --json", ok(proposals=[dict], fruitless_readings=[], curator=[str])),
    Row("pdx proposal show {proposal} --json", ok(proposal=dict)),
    Row("pdx proposal approve {proposal}", invalid("Only a person"),
        env={"PITHOS_RUN_ID": "run_pandora"}),
    Row("pdx proposal reject {proposal} --json", ok(proposal=dict)),
    Row("pdx diff {build}", invalid("no change of its own")),
    Row("pdx land {build}", invalid("Only a person"), env={"PITHOS_RUN_ID": "run_pandora"}),
    Row("pdx send-back {build} Again", invalid("or Pandora"), env={"PITHOS_RUN_ID": "run_war"}),
    Row("pdx undo {build}", invalid("Only a person"), env={"PDX_HOOK": "1"}),
    Row("pdx init --data-dir repo/README.md/box", Refused("FS_ERROR", 2, "README.md")),
    Row("pdx open", Refused("HARNESS_ERROR", 2, "claude")),
    Row("pdx open", Refused("PROCESS_ERROR", 2, "tmux"), env={"PATH": "{bin}"}),

    Row(SPAWN + " {uuid} --agent war --mode afk", PREVIEW),
    Row(SPAWN + " {uuid} --agent war --mode hitl", invalid("afk")),
    Row(SPAWN + " 1234 --agent war --mode afk", invalid("UUID")),
    Row(SPAWN + " {uuid} --agent war --mode afk", invalid("overlaps"),
        env={"PDX_USER_DATA_DIR": "{root}"}),
    Row(SPAWN + " {uuid} --agent toil --mode afk", Refused("HARNESS_ERROR", 1, "claude")),
]

# Run in this order on an open box. War holds {build} and {other}, and Greed holds {design}.
ENTRY = {
    **dict.fromkeys(["runId", "agent", "mode", "scopeId", "logicalName", "launchedAt"], str),
    "state": "live", "everClaimed": bool,
}
SHOWN = ok(action="tmux_attached", target=text("pdx--greed__global--.{8}"), run_id="{greed}")
OPEN_ROWS = [
    Row("pdx daemon status", ok(
        daemon={"running": True, "target": "pdx--daemon", "socket_path": str,
                "intake_socket": str, "trouble": None},
        registry={"entries": [(ENTRY | {"pid": int}, ENTRY | {"tmuxTarget": str, "panePid": int})]},
        queue={"claimable": 0, "by_scope_capability": {}}, caps={"max_afk": 3, "afk_used": 2})),
    Row("pdx daemon logs --limit 1",
        {"ts": str, "level": str, "span": str, "msg": str, "data": dict}),
    Row("pdx run transcript {war} --limit 1", text("STDOUT: Working\n")),
    Row("pdx run show {greed}", SHOWN, env={"TMUX": "{tmux}"}),
    Row("pdx task show {design}", SHOWN | {"task_id": "{design}"}, env={"TMUX": "{tmux}"}),
    Row("pdx run show {war}", invalid("{war}"), env={"TMUX": "{tmux}"}),
    Row("pdx init --nuke", invalid("pdx close")),
    Row("pdx run kill {war} --reason Stop", text(""), once=True),
    Row("pdx task kill {other} --reason Stop", text(""), once=True),
    Row("pdx task kill {other} --reason Stop", invalid("{other}")),
    Row("pdx close", text(""), once=True),
    Row("pdx close", text("")),
]
# fmt: on
