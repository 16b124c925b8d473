"""Runs with links and no sandbox, on a warm server with no daemon."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing, suppress

import psutil

from pdx.config.load import effective
from pdx.domain.records import SYSTEM_RUN
from pdx.hosts.link import ends
from pdx.store import claims, enqueue
from pdx.store.db import Store
from pdx.store.records import runs, scopes
from pdx.store.supervision import launches
from pdx.system.files import private_dir
from tests.support.store import fresh_store
from tests.support.waiting import wait_until
from tests.support.warm import warm_server

# Runs its argument first, to set a trap. Without the preload it starts in a third of the time.
SERVER = """
import os, signal, sys
from pdx.cli.warm import __main__ as server, preload
preload.preload = lambda: None
exec(sys.argv[1])
server.serve()
"""
_CAPABILITIES = {
    "war": "execute",
    "toil": "triage",
    "envy": "intake",
    "greed": "review",
    "pandora": "escalate",
}


def until_it_waits(caller):
    """Between two tries of a link that nobody serves, the client sleeps."""
    process = psutil.Process(caller.pid)
    wait_until(lambda: process.num_ctx_switches().voluntary > 10, what="the call to wait")


def kill_all(server):
    """The server first, or it would replace its workers."""
    workers = psutil.Process(server.pid).children()
    server.kill()
    server.wait()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


class _Caller(subprocess.Popen):
    def __exit__(self, *failure):
        # A call waits for as long as it takes, and a test that has failed must not.
        self.kill()
        super().__exit__(*failure)


class Links(ExitStack):
    def __init__(self, box):
        super().__init__()
        self.box = box
        if not box.paths.database.exists():
            fresh_store(box.paths.data)
        self.store = self.enter_context(
            closing(Store(box.paths.database, lambda: effective(box.paths).rules))
        )

    def serve(self, setup=""):
        return self.enter_context(warm_server(self.box, [sys.executable, "-c", SERVER, setup]))

    def do(self, function, *args, **keywords):
        with self.store.write() as tx:
            return function(tx, *args, **keywords)

    def scope(self, repo):
        return self.do(scopes.upsert, "repo", repo).id if repo else "global"

    def queue(self, capability, repo=None, title="Work"):
        wanted = {"scope_id": self.scope(repo), "capability": capability, "title": title}
        made = self.do(enqueue.enqueue, run_id=SYSTEM_RUN, body="Do", origin="person", **wanted)
        return made.task.id

    def launch(self, role, repo=None, mode=None, linked=True):
        """As the box would, with a task claimed for it unless it is the resident."""
        box, capability, scope = self.box, _CAPABILITIES[role], self.scope(repo)
        run = self.do(
            runs.upsert,
            agent=role,
            mode=mode or ("hitl" if role == "pandora" else "afk"),
            scope_id=scope,
            cwd=str(repo or box.root),
            harness_kind="claude",
            session_id="a-session",
            session_log_path="/nowhere.jsonl",
        )
        self.do(launches.intend, run, capability=capability, name=role, for_task_id=None)
        task = None
        if role != "pandora":
            task = self.queue(capability, repo)
            self.do(claims.claim, run.id, scope, capability, wanted=task, at_launch=True)
        private_dir(box.paths.run_files(run.id).dir)
        if linked:
            ends.make(
                box.paths, run.id, {"PITHOS_SCOPE_ID": scope, "PITHOS_CAPABILITY": capability}
            )
        return Linked(box, run.id, task)


class Linked:
    def __init__(self, box, run_id, task_id):
        self.box, self.id, self.task = box, run_id, task_id
        self.files = box.paths.run_files(run_id)
        self.socket = ends.socket_of(box.paths, run_id)

    def argv(self, tool, *args):
        return [self.box.paths.link_bin(self.id) / tool, *args]

    def run(self, *words, **options):
        return self.box.run(*self.argv(*words), **options)

    def json(self, *words, **options):
        return self.box.json(*self.argv(*words), **options)

    def refusal(self, *words, **options):
        return self.box.error(*self.argv(*words), **options)["message"]

    def start(self, *words, stdin=None):
        """In the background. Its stdin stays open unless text is given for it."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        if stdin is not None:
            (self.box.root / "stdin").unlink(missing_ok=True)
            (self.box.root / "stdin").write_text(stdin)
        with ExitStack() as stack:
            if stdin is not None:
                pipes["stdin"] = stack.enter_context((self.box.root / "stdin").open())
            return _Caller(
                self.argv(*words), env=self.box.env, cwd=self.box.root, text=True, **pipes
            )

    def hook(self, event, **facts):
        printed = self.run("pdx", "hook", "--run", self.id, event, stdin=json.dumps(facts))
        return json.loads(printed.stdout or "{}")

    def start_hook(self, event, **facts):
        flags = ("--run", self.id, "--ask-seconds", "3600")
        return self.start("pdx", "hook", *flags, event, stdin=json.dumps(facts))
