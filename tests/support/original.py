"""A database of the original Pandora's Box, built from its documented schema, not by running it."""

import json
import sqlite3

# "#" marks an integer.
TABLES = {
    "scopes": "id kind canonical_path parent_repo_path description archived_at updated_at",
    "agent_kinds": "agent_kind",
    "capabilities": "capability",
    "agent_claims": "agent_kind capability",
    "agent_enqueues": "agent_kind capability",
    "runs": "id agent_kind mode scope_id cwd session_id harness_kind session_log_path status "
    "task_id has_claimed_task# updated_at",
    "tasks": "id scope_id capability title body status fencing_token# attempts# claim_sequence# "
    "max_attempts# created_by_run_id result_json updated_at completed_at",
    "task_edges": "task_id target_task_id kind created_by_run_id",
    "task_supersessions": "old_task_id new_task_id created_by_run_id reason",
    "task_gate_releases": "task_id target_task_id claim_sequence# attempt# fencing_token# "
    "released_by_run_id released_at",
    "task_gate_release_members": "task_id target_task_id claim_sequence# member_task_id "
    "canonical_task_id status_at_release",
    "task_gate_late_growth_markers": "id gate_task_id gate_target_task_id gate_claim_sequence# "
    "gate_attempt# mutation_kind edge_task_id edge_target_task_id edge_kind superseded_task_id "
    "replacement_task_id created_by_run_id",
    "artifacts": "id task_id run_id kind title body status rejected_at rejected_by_run_id "
    "rejection_reason",
    "repair_alerts": "task_id kind",
    "events": "id type task_id run_id actor_run_id payload_json",
}
WHEN = "2025-06-01 10:00:00"
SYSTEM = "run_pdx_system"


def build(path, repo, link, older=False):
    """`link` is a second spelling of `repo`. Returns the open connection, its rows in the WAL."""
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode=WAL")
    db.execute("BEGIN")
    for table, spec in TABLES.items():
        columns = [f"{c[:-1]} INTEGER" if c.endswith("#") else f"{c} TEXT" for c in spec.split()]
        if not table.startswith("task_gate_release"):
            columns.append(f"created_at TEXT DEFAULT '{WHEN}'")
        db.execute(f"CREATE TABLE {table} ({', '.join(columns)})")

    def put(table, *values):
        names = TABLES[table].replace("#", "").split()[: len(values)]
        marks = ", ".join("?" * len(values))
        db.execute(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({marks})", values)

    here, also_here = f"repo:{repo}", f"repo:{link}"
    put("agent_kinds", "war")
    put("scopes", "global", "global", None, None, None, None, WHEN)
    put("scopes", also_here, "repo", str(link), None, "The shop", WHEN, WHEN)
    put("scopes", here, "repo", str(repo), None, None, None, WHEN)
    put("scopes", "worktree:/no/tree", "worktree", "/no/tree", str(link), None, WHEN, WHEN)
    for id, agent, scope, harness, status, task in [
        (SYSTEM, "pdx", "global", "system", "ended", None),
        ("run_toil", "toil", "global", "pi", "ended", None),
        ("run_war", "war", also_here, "claude", "live", "task_held"),
        ("run_pandora", "pandora", "global", "fagent", "live", None),
    ]:
        put("runs", id, agent, "afk", scope, "/", "s", harness, "/log", status, task, 1, WHEN)
    # All in one second, and not in the order of their ids.
    for id, scope, capability, status, tries in [
        ("plan", "global", "triage", "done", 1),
        ("old", here, "execute", "failed", 1),
        ("next", also_here, "execute", "queued", 0),
        ("alert", "global", "escalate", "queued", 0),
        ("new", here, "execute", "queued", 0),
        ("held", also_here, "execute", "running", 2),
        ("review", "global", "review", "queued", 0),
        ("first", "global", "intake", "done", 1),
        ("passed", "global", "design", "done", 1),
        ("late", "global", "triage", "cancelled", 0),
        ("retired", "global", "escalate", "queued", 0),
    ]:
        author = SYSTEM if capability in ("intake", "escalate") else "run_toil"
        ended = WHEN if status in ("done", "failed", "cancelled") else None
        text = (f"The {id} task", f"Body of {id}: é 日本")
        counts = (tries, tries, tries, 3)
        put(
            "tasks",
            f"task_{id}",
            scope,
            capability,
            *text,
            status,
            *counts,
            author,
            "{}",
            WHEN,
            ended,
        )
    for task, kind, target in [
        ("old", "after", "plan"),
        ("new", "after", "plan"),
        ("next", "after", "new"),
        ("alert", "repair", "old"),
        ("review", "gate", "plan"),
        ("passed", "gate", "first"),
        ("late", "about", "first"),
    ]:
        put("task_edges", f"task_{task}", f"task_{target}", kind, "run_toil")
    put("task_supersessions", "task_old", "task_new", "run_toil", "Wrong approach")
    gate = ("task_passed", "task_first", 1)
    put("task_gate_releases", *gate, 1, 1, "run_toil", WHEN)
    put("task_gate_release_members", *gate, "task_first", "task_first", "done")
    growth = ("edge_inserted", "task_late", "task_first", "about", None, None, "run_toil")
    put("task_gate_late_growth_markers", "marker_1", *gate, 1, *growth)
    put("artifacts", "artifact_b", "task_plan", "run_toil", "plan", "Plan", "Steps", "active")
    rejection = ("rejected", WHEN, "run_toil", "Stale")
    put("artifacts", "artifact_a", "task_plan", "run_toil", "note", "Note", "", *rejection)
    put("repair_alerts", "task_alert", "task_failed")
    put("repair_alerts", "task_retired", "input_hook_stuck")
    for number, kind in enumerate(["created", "claimed", "artifact_added", "completed"]):
        payload = json.dumps({"step": number})
        put("events", f"event_{9 - number:016}", f"task.{kind}", "task_plan", None, SYSTEM, payload)
    if older:
        db.execute("ALTER TABLE tasks DROP COLUMN claim_sequence")
        db.execute("ALTER TABLE task_gate_releases DROP COLUMN claim_sequence")
        db.execute("ALTER TABLE task_gate_release_members RENAME claim_sequence TO attempt")
        db.execute("DROP TABLE task_gate_late_growth_markers")
        for column in ("status", "rejected_at", "rejected_by_run_id", "rejection_reason"):
            db.execute(f"ALTER TABLE artifacts DROP COLUMN {column}")
    db.execute("COMMIT")
    return db
