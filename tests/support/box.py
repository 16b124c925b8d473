"""A scratch box: its own HOME, data dir and tmux server, and nothing of the caller's."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psutil
import tomlkit

from pdx.system.paths import Paths
from pdx.system.sockets import connect
from tests.support.waiting import wait_until

BIN = Path(sys.executable).parent


def system_path():
    """Where the tools are, without the caller's harnesses."""
    tools = [shutil.which(name) for name in ("tmux", "git", "sh")]
    return [
        *dict.fromkeys([str(Path(tool).parent) for tool in tools if tool] + ["/usr/bin", "/bin"])
    ]


class Box:
    def __init__(self, root, data=None):
        self.root = Path(root)
        self.home = self.root / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        (self.root / "tmp").mkdir(exist_ok=True)
        # Short, because tmux's socket path has a length limit.
        self.tmux_dir = tempfile.mkdtemp(prefix="pdx-", dir="/tmp")
        data = Path(data or self.root / "data")
        self.paths = Paths(data, data / "config")
        self.env = {
            "PATH": ":".join([str(BIN), *system_path()]),
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "TMUX_TMPDIR": self.tmux_dir,
            "PDX_DATA_DIR": str(data),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/sh",
        }
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )

    def run(self, *argv, stdin=None, env=None, cwd=None, check=True, timeout=120):
        """Run a program inside the box. A None in `env` unsets that variable."""
        merged = {k: str(v) for k, v in {**self.env, **(env or {})}.items() if v is not None}
        data = stdin.encode() if isinstance(stdin, str) else stdin
        feed = {"stdin": subprocess.DEVNULL} if data is None else {"input": data}
        done = subprocess.run(
            [str(part) for part in argv],
            env=merged,
            cwd=cwd or self.root,
            capture_output=True,
            timeout=timeout,
            **feed,
        )
        done.stdout = done.stdout.decode(errors="surrogateescape")
        done.stderr = done.stderr.decode(errors="surrogateescape")
        assert not check or done.returncode == 0, f"{argv}: {done.stdout}{done.stderr}"
        return done

    def json(self, *argv, **options):
        return json.loads(self.run(*argv, **options).stdout)

    def error(self, *argv, **options):
        """Run a command that must fail. Returns its error object, with `exit` added."""
        done = self.run(*argv, check=False, **options)
        assert done.returncode != 0, done.stdout
        return {**json.loads(done.stderr)["error"], "exit": done.returncode}

    def sql(self, query, *params):
        with closing(sqlite3.connect(self.paths.database, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(query, params)]

    def write_config(self, name, content):
        """Write a user file from text, or from a dict as TOML."""
        file = self.paths.user / name
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / "draft"
        draft.write_text(content if isinstance(content, str) else tomlkit.dumps(content))
        draft.replace(file)
        return file

    def repo(self, name="repo"):
        path = self.root / name
        path.mkdir(parents=True)
        (path / "README.md").write_text("A scratch repo.\n")
        for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            self.git(path, *args)
        return path

    def git(self, repo, *args):
        return self.run("git", *args, cwd=repo).stdout.strip()

    def tmux(self, *args, check=True):
        return self.run("tmux", "-u", *args, check=check).stdout

    def sessions(self):
        return self.tmux("list-sessions", "-F", "#{session_name}", check=False).split()

    def screen(self, session="pdx--pandora"):
        return self.tmux("capture-pane", "-p", "-J", "-t", f"={session}:", check=False)

    def open(self, *flags):
        self.run("pdx", "open", "--detach", *flags)

    def close(self):
        self.run("pdx", "close")

    def add(self, title, *flags):
        return self.json("pdx", "add", title, *flags, "--json")["task"]["id"]

    def intake(self, title, body="Details.", **more):
        with connect(self.paths.intake_socket, 60) as sender:
            sender.sendall(json.dumps({"title": title, "body": body, **more}).encode())
            sender.shutdown(socket.SHUT_WR)
            return json.loads(sender.makefile().readline())

    def task(self, task_id):
        return self.sql("SELECT * FROM tasks WHERE id = ?", task_id)[0]

    def alerts(self, kind=None):
        rows = self.sql(
            "SELECT t.*, a.kind FROM repair_alerts a JOIN tasks t ON t.id = a.task_id ORDER BY seq"
        )
        return [row for row in rows if kind in (None, row["kind"])]

    def wait(self, condition, what=None, timeout=90):
        return wait_until(condition, what=what, timeout=timeout, state=self.describe)

    def wait_for_task(self, task_id, *statuses):
        self.wait(lambda: self.task(task_id)["status"] in statuses, f"{task_id} {statuses}")
        return self.task(task_id)

    def describe(self):
        """What a failed wait should show."""
        lines = [f"data dir: {self.paths.data}"]
        with suppress(sqlite3.Error):
            lines += map(str, self.sql("SELECT id, capability, status, attempts, title FROM tasks"))
            lines += map(str, self.sql("SELECT id, agent_kind, status, task_id FROM runs"))
        for log in [self.paths.log, *sorted(self.paths.runs.glob("*.stderr.log"))[-8:]]:
            if log.exists() and log.stat().st_size:
                lines += [f"--- {log.name}", log.read_text(errors="replace")[-3000:]]
        lines += [f"--- {name}\n{self.screen(name).strip()}" for name in self.sessions()[:6]]
        return "\n".join(lines)

    def processes(self):
        """Every live process that was started inside this box, found by its private HOME."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def destroy(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
        shutil.rmtree(self.tmux_dir, ignore_errors=True)
