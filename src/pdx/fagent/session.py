"""One run's state, its log, and its way to `pithos`."""

import json
import os
import re
import subprocess
import time
from typing import Any

Json = dict[str, Any]

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Failure(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def execute(argv: list[str], stdin: str | None = None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            argv, input=stdin or "", capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise Failure("SCRIPT_ERROR", f"Cannot run {argv[0]}: {error.strerror}.") from None


def pithos(*args: str, stdin: str | None = None) -> Json:
    done = execute(["pithos", *args, *(["--stdin"] if stdin else [])], stdin)
    try:
        answer: Json = json.loads(done.stderr if done.returncode else done.stdout)
    except ValueError:
        raise Failure("PITHOS_ERROR", f"pithos exited {done.returncode}: {done.stderr}") from None
    if done.returncode:
        raise Failure(answer["error"]["code"], answer["error"]["message"])
    return answer


def _variable(name: str) -> str:
    if name not in os.environ:
        raise Failure("ARGV_ERROR", f"{name} is not set. Let the box launch fagent.")
    return os.environ[name]


class Session:
    def __init__(self, log_path: str | None) -> None:
        self.log_path = log_path
        self.run = _variable("PITHOS_RUN_ID")
        self.scope = _variable("PITHOS_SCOPE_ID")
        self.capability = _variable("PITHOS_CAPABILITY")
        self.mode = _variable("PDX_MODE")
        self.role = ""
        # The held task, as `pithos task inspect --json` gives it.
        self.task: Json | None = None
        self.values = {"run": self.run, "scope": self.scope, "cwd": os.getcwd()}

    def take(self, task_id: str) -> Json:
        found = pithos("task", "inspect", task_id, "--json")
        task: Json = found["task"]
        self.task = task
        self.values |= {
            "task": task_id,
            "token": str(task["fencing_token"]),
            "title": task["title"],
            "body": task["body"],
            "capability": task["capability"],
            "attempt": str(task["attempts"]),
            "target": (found["source"] or {}).get("id", ""),
            "alert_kind": found["repair_alert_kind"] or "",
        }
        return task

    def held(self) -> list[str]:
        """The arguments that name the held task and prove the claim."""
        if self.task is None:
            raise Failure("SCRIPT_ERROR", "This step needs a held task, and the run holds none.")
        return [self.task["id"], "--token", str(self.task["fencing_token"])]

    def fill(self, value: Any) -> Any:
        """Replace known placeholders in one pass, so that a task's own braces stay as they are."""
        if isinstance(value, str):
            return _PLACEHOLDER.sub(lambda found: self.values.get(found[1], found[0]), value)
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        return value

    def log(self, action: str, **details: Any) -> None:
        if self.log_path is None:
            return
        entry = {
            "action": action,
            "time": time.time(),
            "run_id": self.run,
            "role": self.role,
            "mode": self.mode,
            "scope_id": self.scope,
            "pid": os.getpid(),
            "pane": os.environ.get("TMUX_PANE"),
            "task_id": self.task and self.task["id"],
            "title": self.task and self.task["title"],
            **details,
        }
        # One unbuffered append, so that lines from many runs never interleave.
        with open(self.log_path, "ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")


def show(text: str) -> None:
    """Print whole lines: the box types only where the cursor rests on an empty one."""
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text), flush=True)
