"""Transcripts in each harness's own shape, for tests that need no real one running."""

import json

from pdx.domain.records import Run

TIME = "2030-01-02T03:04:05.678Z"


def a_run(kind, log, *, id="run_a", mode="afk", task_id=None, status="live"):
    return Run(
        id=id,
        agent="war",
        mode=mode,
        scope_id="global",
        cwd="/",
        status=status,
        task_id=task_id,
        has_claimed_task=bool(task_id),
        session_id="session",
        harness_kind=kind,
        session_log_path=str(log),
        created_at="",
        updated_at="",
    )


def append(log, *records):
    """A string is written as it is, so it can be a broken line or half of one."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as file:
        for record in records:
            file.write(record if isinstance(record, str) else json.dumps(record) + "\n")


def claude(role, content, **message):
    return {"type": role, "timestamp": TIME, "message": {"content": content, **message}}


def pi(role, content, **message):
    line = {"role": role, "content": content, **message}
    return {"type": "message", "timestamp": TIME, "message": line}
