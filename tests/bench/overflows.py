"""For each key of `[limits]`, an input that is past it, given to a real box under a memory cap.

The benchmark times these at the default limits. The tests run them at small ones. Each takes the
box, the limit and a size past it, and yields an attempt, which returns what the box answered.
"""

import json
import math
import select
import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from pdx.config.load import effective
from pdx.domain.records import SYSTEM_RUN
from pdx.hosts.link import client as link_client
from pdx.intake import events
from pdx.store.db import Store
from pdx.system.sockets import connect
from tests.support import fagent, images, original
from tests.support.box import Box
from tests.support.cli import InProcess
from tests.support.harness.links import Links
from tests.support.hosts.nearby import Nearby
from tests.support.repos.curating import SKILL, hand_a_reading
from tests.support.services import broken_site
from tests.support.store import fresh_store
from tests.support.warm import warm_server
from tests.support.web.ui import serving

MEMORY_CAP = 10**9
ROOT = Path(__file__).parents[2]
OVERFLOWS = {}
_CHUNK = 1 << 20


class CappedBox(Box):
    """Every program that it runs, and so its daemon too, has RLIMIT_AS set."""

    def __init__(self, root):
        super().__init__(root)
        fresh_store(self.paths.data)
        self.cli = InProcess(self)
        self.cap = ("sh", "-c", f'ulimit -v {MEMORY_CAP // 1024}; exec "$@"', "sh")

    def run(self, *argv, **options):
        return super().run(*self.cap, *argv, **options)

    def said(self, *argv, file=None, **options):
        """Both streams, with `file` as stdin."""
        reading = ("sh", "-c", 'exec "$@" < "$0"', file) if file else ()
        done = self.run(*reading, *argv, check=False, **options)
        return done.stdout + done.stderr

    def python(self, code, *args):
        return self.said(sys.executable, "-c", code, *args, cwd=ROOT)


def overflow(key, label, most=None):
    """`most` is the largest input that is worth the time that it takes to make."""

    def register(function):
        OVERFLOWS[label] = (key, contextmanager(function), most)
        return function

    return register


def _blank(path, size, ending=b""):
    """A file of this size that takes no space."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
        file.seek(size)
        file.write(ending)
    return path


def _committed(box, name, size):
    repo = box.repo()
    _blank(repo / name, size)
    box.git(repo, "-c", "core.bigFileThreshold=1m", "-c", "core.compression=1", "add", name)
    box.git(repo, "commit", "-qm", "Add a huge file")
    return repo


@contextmanager
def _opened(box):
    fagent.install(box)
    box.open()
    yield
    box.close()


def _send(box, start, filler=b"", size=0):
    with connect(box.paths.intake_socket, 60) as sender:
        sender.sendall(start)
        for _ in range(0, size, _CHUNK):
            if select.select([sender], [], [], 0)[0]:
                break
            sender.sendall(filler * _CHUNK)
        return sender.makefile().readline()


@overflow("intake_bytes", "an intake event")
def _(box, limit, size):
    with _opened(box):
        yield lambda: _send(box, b'{"title": "', b"x", size)


@overflow("link_request_bytes", "a call over a link")
def _(box, limit, size):
    def attempt():
        with connect(run.socket, 60) as sender:
            sender.sendall(link_client.CALL + size.to_bytes(4, "big"))
            return sender.makefile(errors="replace").read()

    with Links(box) as links, warm_server(box, [*box.cap, sys.executable, "-m", "pdx.cli.warm"]):
        run = links.launch("toil")
        run.run("pithos", "inbox")
        yield attempt


@overflow("intake_depth", "a nested intake event")
def _(box, limit, size):
    with _opened(box):
        yield lambda: _send(box, b'{"a": ', b"[", size)


@overflow("intake_seconds", "an intake event that stalls")
def _(box, limit, size):
    with _opened(box):
        yield lambda: _send(box, b'{"title": ')


@overflow("queued_intake", "an event for a full queue")
def _(box, limit, size):
    store = Store(box.paths.database, lambda: effective(box.paths).rules)
    with closing(store), store.write() as tx:
        for _ in range(limit):
            events.queue(tx, "An event", "Details.")
    yield lambda: box.said("pdx", "intake", "One more")


@overflow("suggestion_bytes", "a suggestion's details")
def _(box, limit, size):
    run, details = box.cli.register("war"), _blank(box.root / "details", size)
    yield lambda: box.said("pithos", "suggest", "A bug", "--stdin", "--run", run, file=details)


@overflow("run_suggestions", "one suggestion too many")
def _(box, limit, size):
    run = box.cli.register("war")
    for number in range(limit):
        box.cli.run("pithos", "suggest", f"Bug {number}", "--run", run)
    yield lambda: box.said("pithos", "suggest", "One more", "--run", run)


def _proposing(box):
    box.write_config("agents.toml", {"agents": {"curator": {}}})
    box.cli.run("pdx", "add", "A task")
    _, cited = hand_a_reading(box, box.cli.scope(box.repo()))
    return "pithos", "propose", "It recurs", "--evidence", cited, "--run", "run_curator"


@overflow("proposal_bytes", "a proposed skill")
def _(box, limit, size):
    propose, skill = _proposing(box), _blank(box.root / "skill", size)
    yield lambda: box.said(*propose, "--skill", "big", "--stdin", file=skill)


@overflow("reading_proposals", "one proposal too many")
def _(box, limit, size):
    propose = _proposing(box)
    for name in (f"skill-{number}" for number in range(limit)):
        box.cli.run(*propose, "--skill", name, "--stdin", stdin=SKILL.replace("lint-first", name))
    yield lambda: box.said(*propose, "--memory", "One more")


@overflow("title_chars", "a title", most=120_000)
def _(box, limit, size):
    yield lambda: box.said("pdx", "add", "x" * size)


@overflow("body_bytes", "a body on stdin")
def _(box, limit, size):
    file = _blank(box.root / "body", size)
    yield lambda: box.said("pdx", "add", "A task", "--stdin", file=file)


def _attaching(box, file, earlier=0):
    """As a run whose task has that many images."""
    run = box.cli.register("toil")
    box.cli.run("pdx", "add", "A task", "--to", "triage")
    task = box.cli.claim(run)
    words = (*images.ADD, task["id"], "--run", run, "--token", task["token"], "--image", file)
    for _ in range(earlier):
        box.cli.run(*words)
    return lambda: box.said(*words)


@overflow("image_bytes", "an image's file")
def _(box, limit, size):
    yield _attaching(box, _blank(box.root / "page.png", size))


@overflow("image_pixels", "an image's pixels")
def _(box, limit, size):
    side = math.isqrt(size) + 1
    (box.root / "page.png").write_bytes(images.claiming_to_be(side, side))
    yield _attaching(box, box.root / "page.png")


@overflow("task_images", "one image too many")
def _(box, limit, size):
    yield _attaching(box, images.written(box.root / "page.png"), earlier=limit)


@overflow("config_bytes", "a recipe's file")
def _(box, limit, size):
    _blank(box.paths.user / "recipes/huge.toml", size)
    yield lambda: box.said("pdx", "recipe", "show", "huge")


@overflow("config_bytes", "a memory file")
def _(box, limit, size):
    _blank(box.paths.user / "MEMORY.md", size)
    yield lambda: box.said("pithos", "remember", "A fact")


@overflow("config_bytes", "a file of notification URLs")
def _(box, limit, size):
    with (box.paths.user / "supervisor.toml").open("a") as file:
        file.write('\n[notify]\nurls_file = "urls"\n')
    _blank(box.paths.user / "urls", size)
    yield lambda: box.said("pdx", "notify", "test")


@overflow("skill_bytes", "a file in a skill")
def _(box, limit, size):
    box.write_config("skills/huge/SKILL.md", "A skill.")
    _blank(box.paths.skills / "huge/font.ttf", size)
    yield lambda: box.said("pdx", "skill", "history", "huge")


@overflow("manifest_bytes", "a repo's package.json", most=300 << 20)
def _(box, limit, size):
    repo = _committed(box, "package.json", size)
    yield lambda: box.said("pdx", "repo", "add", repo, "--yes")


def _recipe(box, parameter, **step):
    steps = [{"name": "do", "capability": "triage", "title": "Do it", **step}]
    recipe = {"description": "A recipe.", "parameters": {"a": parameter}, "steps": steps}
    box.write_config("recipes/huge.toml", recipe)


@overflow("recipe_bytes", "what a recipe expands to")
def _(box, limit, size):
    value = "x" * min(size, 100_000)
    _recipe(box, {}, body="{{a}}" * -(-size // len(value)))
    yield lambda: box.said("pdx", "recipe", "run", "huge", "--set", f"a={value}")


@overflow("chain_tasks", "a recipe's list", most=50_000)
def _(box, limit, size):
    _recipe(box, {"list": True}, for_each="a")
    yield lambda: box.said("pdx", "recipe", "run", "huge", "--set", "a=" + "x," * size)


@overflow("chain_depth", "one more level of a chain")
def _(box, limit, size):
    box.cli.run("pdx", "add", "A task")
    box.sql("UPDATE tasks SET depth = ? WHERE created_by_run_id = ?", limit, SYSTEM_RUN)
    box.cli.claim(run := box.cli.register("toil"))
    flags = ("--run", run, "--scope", "global", "--capability", "triage", "--title", "Deeper")
    yield lambda: box.said("pithos", "task", "enqueue", *flags, "--stdin", stdin="Details.")


@overflow("call_bytes", "a hook's event")
def _(box, limit, size):
    run, file = box.cli.register("toil"), _blank(box.root / "event", size)

    def attempt():
        answer = box.said("pdx", "hook", "--run", run, "PreToolUse", file=file)
        return answer if '"deny"' in answer else "The call was not denied."

    yield attempt


@overflow("call_bytes", "an MCP request")
def _(box, limit, size):
    file = _blank(box.root / "request", size)
    yield lambda: box.said("pdx", "mcp", file=file)


@overflow("web_request_bytes", "an answer from the page")
def _(box, limit, size):
    with serving(box, runner=box.cap) as site:

        def attempt():
            path = site.path("/api/task/task_any/reply")
            head = f"POST {path} HTTP/1.1\r\nHost: {site.host}\r\nContent-Length: {size}\r\n\r\n"
            with closing(site.connection()) as web:
                web.send(head.encode() + b" " * (limit + 1))
                reply = web.response_class(web.sock)
                reply.begin()
                return reply.read().decode()

        yield attempt


_GIT = """
import sys, pathlib
from pdx.workspace import git
try:
    git.run(pathlib.Path(sys.argv[1]), "cat-file", "blob", "HEAD:huge")
except git.ProcessError as error:
    print(error.message)
"""


@overflow("git_output_bytes", "git's output", most=300 << 20)
def _(box, limit, size):
    repo = _committed(box, "huge", size)
    box.git(repo, "config", "core.bigFileThreshold", "1m")
    yield lambda: box.python(_GIT, repo)


_BUNDLE = """
import os, sys, pathlib
from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import Invalid
from pdx.system.paths import Paths
from pdx.workspace.clones import bundles
limit = effective(Paths.from_env(os.environ)).section(Limits).bundle_bytes
try:
    bundles.take(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), [], limit)
except Invalid as error:
    print(error.message)
"""


@overflow("bundle_bytes", "a bundle from a sandbox")
def _(box, limit, size):
    repo, bundle = box.repo(), _blank(box.root / "out/bundle", size)
    yield lambda: box.python(_BUNDLE, repo / ".git", bundle)


@overflow("stream_bytes", "an answer from a host")
def _(box, limit, size):
    with Nearby(box) as far:
        answer = f"survey.OPERATIONS['look'] = lambda _: 'x' * {min(size, limit + _CHUNK)}"
        code = f"import pdx.client; from pdx.far_side import survey; {answer}; pdx.client.pdx()"
        far.configure(pdx=str(far.write("pdx", f"#!{sys.executable}\n{code}\n", 0o755)))
        yield lambda: box.said("pdx", "host", "check")


@overflow("import_row_bytes", "a row to import", most=140 << 20)
def _(box, limit, size):
    file, repo = box.root / "original.sqlite", box.repo()
    original.build(file, repo, box.root / "link").close()
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE tasks SET body = zeroblob(?) WHERE rowid = 1", (size,))
    yield lambda: box.said("pdx", "import", file)


@overflow("transcript_line_bytes", "a line of a transcript", most=1 << 30)
def _(box, limit, size):
    run = box.cli.register("toil")
    _blank(box.paths.run_files(run).stdout, size, b"\nThe next line\n")

    def attempt():
        shown = box.said("pdx", "run", "transcript", run)
        return shown if "The next line" in shown else "The next line was lost."

    yield attempt


_CHECK = """
import os, sys, pathlib
from pdx.system.paths import Paths
from pdx.workspace import checkouts
repo = pathlib.Path(sys.argv[1])
assert checkouts.run_command(sys.argv[2:], repo, repo, 60, Paths.from_env(os.environ)).passed
"""
_RUN = """
import os, sys, pathlib
from pdx.hosts.process.host import ProcessHost
from pdx.hosts.protocol import Program
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for
host = ProcessHost(Paths.from_env(os.environ), os.environ)
run = f"run_{os.getpid()}"
host.start(Program(run, "loud", sys.argv[2:], pathlib.Path("/"), os.environ, int(sys.argv[1])))
assert wait_for(lambda: host.look(run).liveness == "gone", 60)
"""


def _loud(size):
    return ("sh", "-c", f"head -c {size} /dev/zero; echo; echo The end")


def _kept(key, limit, logs, said):
    """A log is never refused. It keeps its end, within the limit."""
    if said or sum(log.stat().st_size for log in logs) > limit:
        return f"Too much was kept. {said}"
    with logs[0].open("rb") as newest:
        newest.seek(-8, 2)
        return f"Within limits.{key}." if newest.read() == b"The end\n" else "The end was lost."


@overflow("check_log_bytes", "a check's output", most=300 << 20)
def _(box, limit, size):
    repo = box.repo()

    def attempt():
        said = box.python(_CHECK, repo, *_loud(size))
        return _kept("check_log_bytes", limit, sorted(box.paths.data.rglob("check.log*")), said)

    yield attempt


@overflow("run_log_bytes", "a run's output", most=300 << 20)
def _(box, limit, size):
    def attempt():
        for old in box.paths.runs.glob("*.stdout.log"):
            old.unlink()
        said = box.python(_RUN, limit, *_loud(size))
        return _kept("run_log_bytes", limit, list(box.paths.runs.glob("*.stdout.log")), said)

    yield attempt


def _asking(box, line):
    """Through the hook, as a harness asks. Nobody answers, and the line is never run."""
    run, file = box.cli.register("toil"), box.root / "event"
    event = {"tool_name": "Bash", "tool_input": {"command": line}, "cwd": str(box.root)}
    file.write_text(json.dumps(event))

    def attempt():
        answer = box.said("pdx", "hook", "--run", run, "PreToolUse", file=file)
        return answer if "needs a person's approval" in answer else f"No ask: {answer[:100]}"

    return attempt


@overflow("gate_line_bytes", "a pipeline, for the gate", most=360_000)
def _(box, limit, size):
    yield _asking(box, "cat a | " * (size // 8) + "cat")


@overflow("gate_text_bytes", "a here-document, for the gate", most=10 << 20)
def _(box, limit, size):
    yield _asking(box, "cat > a <<'E'\n" + "text\n" * (size // 5) + "E")


@overflow("gate_seconds", "nested loops, for the gate")
def _(box, limit, size):
    yield _asking(box, "for a in 1 2 3 4 5 6 7 8 9; do " * 9 + "ls; " + "done; " * 9)


@contextmanager
def _on_a_gitea(box, fault):
    with broken_site.site(fault) as site:
        repo, token = box.repo(), box.root / "token"
        box.git(repo, "remote", "add", "origin", f"{site.url}/team/shop.git")
        token.write_text("a-dummy-token")
        flags = ("--forge", "gitea", "--token-file", token)
        yield lambda: box.said("pdx", "repo", "add", repo, *flags)


@contextmanager
def _on_a_model_server(box, fault):
    with broken_site.site(fault) as site:
        table = f'[harnesses.laptop]\nkind = "pi"\nlocal = true\nserver = "{site.url}"\n'
        box.write_config("agents.toml", table)
        yield lambda: box.said("pdx", "doctor")


@overflow("model_server_reply_bytes", "a model server's answer")
def _(box, limit, size):
    with _on_a_model_server(box, broken_site.never_ends) as attempt:
        yield attempt


@overflow("model_server_seconds", "a model server that hangs")
def _(box, limit, size):
    with _on_a_model_server(box, broken_site.hangs) as attempt:
        yield attempt


_HARNESS = """
import os, subprocess
from pdx.doctor import proof
from pdx.system.paths import Paths
paths = Paths.from_env(os.environ)
built = proof._launch(paths, paths.data, os.environ, None)
subprocess.run(built.argv, env=built.env)
"""


def _loud_harness(box, kind, size):
    """A script stands in for the harness, and answers the first request with one long line."""
    (program := box.root / "programs" / kind).parent.mkdir()
    version = '[ "$1" = --version ] && exec echo 99.0.0'
    program.write_text(f"#!/bin/sh\n{version}\nread -r _\nexec head -c {size} /dev/zero\n")
    program.chmod(0o700)
    box.env["PATH"] = f"{program.parent}:{box.env['PATH']}"
    box.write_config("agents.toml", {"harness": {"kind": kind}})

    def attempt():
        for file in box.paths.data.glob(f"{box.paths.database.name}*"):
            file.unlink()
        return box.python(_HARNESS)

    return attempt


@overflow("harness_message_bytes", "a message from an ACP agent", most=140 << 20)
def _(box, limit, size):
    yield _loud_harness(box, "gemini", size)


@overflow("harness_message_bytes", "a message from Codex", most=140 << 20)
def _(box, limit, size):
    yield _loud_harness(box, "codex", size)


@overflow("forge_reply_bytes", "a forge's answer")
def _(box, limit, size):
    with _on_a_gitea(box, broken_site.never_ends) as attempt:
        yield attempt


@overflow("forge_seconds", "a forge that hangs")
def _(box, limit, size):
    with _on_a_gitea(box, broken_site.hangs) as attempt:
        yield attempt
