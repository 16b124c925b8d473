"""Commands run inside the test's own process, as a warm worker runs them. No start-up cost."""

import io
import json
import os
import sys
from contextlib import chdir
from subprocess import CompletedProcess
from unittest.mock import patch

from pdx.cli.main import run
from tests.support.box import Box


class InProcess:
    """The `run`, `json` and `error` of a Box, for `pdx`, `pithos` and `pandora-spawn` only."""

    json = Box.json
    error = Box.error

    def __init__(self, box):
        self.box = box

    def run(self, tool, *args, stdin=None, env=None, cwd=None, check=True):
        merged = {k: str(v) for k, v in {**self.box.env, **(env or {})}.items() if v is not None}
        data = stdin.encode() if isinstance(stdin, str) else stdin or b""
        streams = [io.TextIOWrapper(io.BytesIO(start)) for start in (data, b"", b"")]
        with (
            patch.dict(os.environ, merged, clear=True),
            patch.multiple(sys, stdin=streams[0], stdout=streams[1], stderr=streams[2]),
            chdir(cwd or self.box.root),
        ):
            code = run(tool, [str(arg) for arg in args])
        out, err = (stream.buffer.getvalue().decode() for stream in streams[1:])
        assert not check or code == 0, f"{tool} {args}: {out}{err}"
        # Or the next command of a line would start in the middle of it.
        assert {out[-1:], err[-1:]} <= {"", "\n"}, f"{tool} {args} ends in mid-line"
        return CompletedProcess([tool, *args], code, out, err)

    def register(self, role, scope="global", run=None):
        """Register a run of this role, and return its id."""
        mode = "hitl" if role in ("pandora", "greed") else "afk"
        flags = f"--agent {role} --mode {mode} --harness-kind command --session-id s --cwd ."
        named = ["--scope", scope, "--session-log-path", "log", *(["--run", run] if run else [])]
        return self.json("pithos", "run", "upsert", *flags.split(), *named)["run"]["id"]

    def scope(self, path):
        found = self.json("pithos", "scope", "upsert", "--kind", "repo", "--path", path)
        return found["scope"]["id"]

    def enqueue(self, run, title, *flags, to="triage", scope="global", body="Details.", **options):
        place = ["--run", run, "--scope", scope, "--capability", to, "--title", title, "--stdin"]
        queued = self.json("pithos", "task", "enqueue", *place, *flags, stdin=body, **options)
        return queued["task"]["id"]

    def claim(self, run, capability="triage", scope="global"):
        place = ["--run", run, "--scope", scope, "--capability", capability]
        return self.json("pithos", "task", "claim", *place)["task"]

    def finish(self, run, verb="complete", *flags, capability="triage", result=None):
        """Claim the next task and complete or fail it. Returns its id."""
        task = self.claim(run, capability)
        held = [task["id"], "--run", run, "--token", task["token"], *flags]
        piped = ["--stdin"] if result else []
        self.run("pithos", "task", verb, *held, *piped, stdin=json.dumps(result))
        return task["id"]
