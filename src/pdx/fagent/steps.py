"""What a script can do. A step's keyword arguments are its keys; what it returns is logged."""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence

from pdx.fagent.session import Failure, Json, Session, execute, pithos, show


def enqueue(
    session: Session,
    *,
    capability: str,
    title: str = "{title}",
    body: str = "{body}",
    scope: str = "",
    repo: str = "",
    flags: Sequence[str] = (),
    save: str = "last",
) -> Json:
    if repo:
        scope = pithos("scope", "upsert", "--kind", "repo", "--path", repo)["scope"]["id"]
    scope = scope or ("global" if capability == "escalate" else session.scope)
    named = [f"--scope={scope}", f"--capability={capability}", f"--title={title}"]
    made = pithos("task", "enqueue", *named, *flags, stdin=body)["task"]["id"]
    session.values[save] = session.values["last"] = made
    return {"enqueued": made}


def artifact(session: Session, *, kind: str, title: str = "{title}", body: str = "") -> Json:
    named = [f"--kind={kind}", f"--title={title}"]
    made = pithos("task", "artifact", "add", *session.held(), *named, stdin=body)
    return {"artifact_id": made["artifact"]["id"]}


def write(session: Session, *, path: str, text: str = "{title}\n", append: bool = False) -> Json:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "a" if append else "w", encoding="utf-8") as file:
        file.write(text)
    return {"path": os.path.abspath(path)}


def run(session: Session, *, argv: Sequence[str], stdin: str = "", check: bool = True) -> Json:
    done = execute(list(argv), stdin)
    if check and done.returncode:
        output = done.stdout + done.stderr
        raise Failure("SCRIPT_ERROR", f"{argv[0]} exited {done.returncode}: {output}")
    session.values["output"] = done.stdout.strip()
    return {"argv": argv, "status": done.returncode, "stdout": done.stdout, "stderr": done.stderr}


def commit(session: Session, *, message: str = "{title}") -> Json:
    author = ["-c", "user.name=fagent", "-c", "user.email=fagent@example.invalid"]
    run(session, argv=["git", "add", "--all"])
    # A retry may find its work already committed.
    if execute(["git", "diff", "--cached", "--quiet"]).returncode:
        run(session, argv=["git", *author, "commit", "--quiet", "--file=-"], stdin=message)
    session.values["commit"] = execute(["git", "rev-parse", "HEAD"]).stdout.strip()
    return {"commit": session.values["commit"]}


def say(session: Session, *, text: str) -> Json:
    show(text)
    return {"text": text}


def wait(session: Session, *, path: str) -> Json:
    session.log("waiting", path=path)
    while not os.path.exists(path):
        time.sleep(0.05)
    return {"path": path}


def sleep(session: Session, *, seconds: float) -> None:
    time.sleep(seconds)


def heartbeat(session: Session) -> None:
    pithos("task", "heartbeat", "--task", *session.held())


def inbox(session: Session) -> Json:
    messages, unread = [], 1
    while unread:
        batch = pithos("inbox")
        messages += batch["messages"]
        unread = batch["unread"]
    for message in messages:
        session.log("message", text=message["text"], message=message)
        show(f"Message: {message['text']}")
    return {"messages": messages}


def complete(session: Session, *, result: Json | None = None) -> None:
    pithos("task", "complete", *session.held(), stdin=json.dumps(result) if result else None)


def fail(session: Session, *, reason: str = "The script says to fail.") -> Json:
    pithos("task", "fail", *session.held(), f"--reason={reason}")
    return {"reason": reason}


def replay(session: Session, *, reason: str = "The script says to try again.") -> Json:
    """Replay the held alert's target. An escalation with nothing to replay is completed."""
    _, *token = session.held()
    target = session.values["target"] if session.values["alert_kind"] else ""
    if target:
        pithos("task", "replay", target, *token, f"--reason={reason}")
    else:
        complete(session)
    return {"target": target or None}


def hold(session: Session) -> None:
    """End the handler and keep the task."""


def exit_(session: Session, *, code: int = 1, stderr: str = "") -> None:
    session.log("exit", code=code)
    sys.stderr.write(stderr)
    sys.exit(code)


def hang(session: Session) -> None:
    session.log("hang")
    while True:
        time.sleep(3600)


STEPS: dict[str, Callable[..., Json | None]] = {
    step.__name__.rstrip("_"): step
    for step in (
        *(enqueue, artifact, write, run, commit, say, wait, sleep, heartbeat, inbox),
        *(complete, fail, replay, hold, exit_, hang),
    )
}
RELEASING = ("complete", "fail", "replay")
