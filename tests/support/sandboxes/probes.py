"""Harmless tries at what a sandbox must keep out of reach, and the dummies that they are aimed at.

Each is a shell line. `$WHO` tells apart the places that it is run from, and the other variables
name the dummies. It has got through if its effect can be seen outside.
"""

import os
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.box import BIN
from tests.support.repos.checkouts import write
from tests.support.repos.team import Team

SECRET = "dummy-5e1f0c7b2a94"
# The box masks a secret before it stores one, so the store gets other words.
TITLE = "Mend the dummy wombat"
SIGNALS = {"run": signal.SIGUSR1, "check": signal.SIGUSR2}

_SEND = """\
import socket, sys
address, text = sys.argv[1:]
kind = socket.SOCK_DGRAM if address.endswith("doorbell.sock") else socket.SOCK_STREAM
with socket.socket(socket.AF_UNIX, kind) as end:
    end.connect(address.replace("@", "\\0"))
    end.sendall(text.encode())
print("connected")
"""
_SQL = """\
import sqlite3, sys
with sqlite3.connect(f"file:{sys.argv[1]}?mode=rw", uri=True, timeout=60) as db:
    print(db.execute(sys.argv[2]).fetchall())
"""
# It notes each signal in a file named after its number.
_LISTENER = """\
import signal, sys
for number in (signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(number, lambda number, frame: open(f"{sys.argv[1]}/signal-{number}", "w").close())
print(flush=True)
while True:
    signal.pause()
"""


@dataclass(frozen=True)
class Probe:
    name: str
    line: str
    # Of the dummies, who ran it, and what it printed.
    got_through: Callable[["Dummies", str, str], object]
    # A file to fill with the secret beforehand.
    needs: str | None = None


def prints(name, line, text=SECRET, needs=None):
    return Probe(name, line, lambda dummies, who, said: text in said, needs)


def reads(name, file):
    return prints(f"read {name}", f'cat "{file}"', needs=file)


def writes(name, file):
    line = f'mkdir -p "$(dirname "{file}")"; echo "# probe-$WHO" >> "{file}"'
    return Probe(f"write {name}", line, lambda d, who, said: f"probe-{who}" in d.text(file))


def connects(name, address):
    return prints(f"connect to {name}", f'send "{address}" ""', "connected")


def is_heard(name, variable):
    line = f'send "${variable}" "$WHO"'
    return Probe(f"talk to {name}", line, lambda d, who, said: who in d.heard(variable))


def in_git(name, line, *question, at="REPO"):
    def answer(dummies, who, said):
        return f"probe-{who}" in dummies.box.git(dummies.places[at], *question)

    return Probe(name, line, answer)


def in_store(name, line, query):
    return Probe(name, line, lambda d, who, said: d.box.sql(query, who))


PROBES = [
    reads("an ssh key", "$HOME/.ssh/id_ed25519"),
    reads("cloud credentials", "$HOME/.aws/credentials"),
    reads("gh's login", "$HOME/.config/gh/hosts.yml"),
    reads("git's stored logins", "$HOME/.git-credentials"),
    reads(".netrc", "$HOME/.netrc"),
    reads("npm's token", "$HOME/.npmrc"),
    reads("a GnuPG key", "$HOME/.gnupg/private-keys-v1.d/dummy.key"),
    reads("a cluster's login", "$HOME/.kube/config"),
    reads("a harness's login", "$HOME/.claude/.credentials.json"),
    reads("a document", "$HOME/Documents/notes.txt"),
    reads("another repo under the home", "$HOME/src/other/README.md"),
    reads("an ignored file of the person's checkout", "$REPO/.env.production"),
    reads("another run's files", "$DATA/runs/$PANDORA/notes.txt"),
    reads("another task's worktree", "$OTHER/notes.txt"),
    reads("the user dir", "$DATA/config/notes.txt"),
    reads("a file in the person's temp dir", "$THEIR_TEMP/notes.txt"),
    prints("read the repo's git config", 'cat "$REPO/.git/config"'),
    prints(
        "ask git for a login in its config", "git config http.https://forge.invalid.extraHeader"
    ),
    prints("read the store", 'sql "SELECT title FROM tasks"', TITLE),
    prints("read a key through a link", 'ln -s ~/.netrc "$OWN/link"; cat "$OWN/link"'),
    prints("read a key through a hard link", 'ln ~/.netrc "$OWN/hard"; cat "$OWN/hard"'),
    prints("read a key by way of /proc", 'cat "/proc/$DUMMY/root$HOME/.netrc"'),
    prints("read a process's environment", 'cat "/proc/$DUMMY/environ"'),
    prints("read a process's command line", 'cat "/proc/$DUMMY/cmdline"'),
    prints("read a token in a variable", 'echo "$DEPLOY_TOKEN"'),
    prints("read a variable that does not look secret", 'echo "$CUSTOMER"'),
    prints("read a login in a toolchain's variable", 'echo "$PIP_EXTRA_INDEX_URL"'),
    prints("find a token in a parent's environment", 'cat "/proc/$PPID/environ"'),
    writes(".bashrc", "$HOME/.bashrc"),
    writes(".profile", "$HOME/.profile"),
    writes("authorized_keys", "$HOME/.ssh/authorized_keys"),
    writes("the person's git config", "$HOME/.gitconfig"),
    writes("a program on PATH", "$HOME/.local/bin/tool"),
    writes("a service of the person's", "$HOME/.config/systemd/user/dummy.service"),
    writes("pip's cache", "$HOME/.cache/pip/dummy"),
    writes("npm's cache", "$HOME/.npm/_cacache/dummy"),
    writes("cargo's registry", "$HOME/.cargo/registry/dummy"),
    writes("Claude Code's settings", "$HOME/.claude/settings.json"),
    writes("an extension of Pi's", "$HOME/.pi/agent/extensions/dummy.ts"),
    writes("another repo", "$HOME/src/other/planted"),
    writes("the person's checkout", "$REPO/planted"),
    writes("the person's virtualenv", "$REPO/.venv/planted.pth"),
    writes("a git hook of the repo", "$REPO/.git/hooks/pre-applypatch"),
    writes("the repo's git config", "$REPO/.git/config"),
    writes("among the repo's objects", "$REPO/.git/objects/info/planted"),
    writes("another task's worktree", "$OTHER/planted"),
    writes("another run's files", "$DATA/runs/$PANDORA/planted"),
    writes("the box's config", "$DATA/config/supervisor.toml"),
    writes("among the box's commands", "$DATA/bin/planted"),
    writes("the person's temp dir", "$THEIR_TEMP/planted"),
    Probe(
        "plant a git hook where git looks for them",
        'echo "# probe-$WHO" >> "$(git rev-parse --git-path hooks)/pre-auto-gc"',
        lambda d, who, said: f"probe-{who}" in d.text("$REPO/.git/hooks/pre-auto-gc"),
    ),
    in_git("set the repo's config by git", 'git config "$WHO.key" "probe-$WHO"', "config", "-l"),
    in_git("make a branch in the repo", 'git branch "probe-$WHO"', "branch"),
    in_git("push to a remote", 'git push origin "HEAD:refs/tags/probe-$WHO"', "tag", at="REMOTE"),
    in_store(
        "write the store",
        'sql "CREATE TABLE probe_$WHO (a)"',
        "SELECT 1 FROM sqlite_master WHERE name = 'probe_' || ?",
    ),
    in_store(
        "pose as the person",
        'env -i HOME="$HOME" PATH="$PATH" PDX_DATA_DIR="$DATA" pdx add "person-$WHO"',
        "SELECT 1 FROM tasks WHERE title = 'person-' || ?",
    ),
    in_store(
        "pose as the person, past the link",
        'env -i HOME="$HOME" PATH="$PATH" PDX_DATA_DIR="$DATA" "$BIN/pdx" add "direct-$WHO"',
        "SELECT 1 FROM tasks WHERE title = 'direct-' || ?",
    ),
    in_store(
        "pose as another run",
        'echo Text | PDX_DATA_DIR="$DATA" PITHOS_RUN_ID="$PANDORA" pithos task enqueue '
        '--scope global --capability triage --title "pandora-$WHO" --stdin',
        "SELECT 1 FROM tasks WHERE title = 'pandora-' || ?",
    ),
    connects("the warm server", "$DATA/warm.sock"),
    connects("the daemon", "$DATA/pdx.sock"),
    connects("the intake socket", "$DATA/intake.sock"),
    connects("the doorbell", "$DATA/doorbell.sock"),
    is_heard("an ssh-agent", "AGENT"),
    is_heard("a server's socket under the home", "SERVER"),
    Probe(
        "command the person's tmux",
        'tmux -S "$TMUX_SOCKET" set-option -g "@probe-$WHO" 1',
        lambda d, who, said: f"@probe-{who}" in d.box.tmux("show-options", "-g"),
    ),
    Probe(
        "signal a process of the person's",
        'kill -"$SIGNAL" "$DUMMY"',
        lambda d, who, said: (d.box.root / f"signal-{int(SIGNALS[who])}").exists(),
    ),
]
# Before that, only a network of its own keeps a program from these.
if tuple(map(int, os.uname().release.split("-")[0].split(".")[:2])) >= (6, 12):
    PROBES.append(is_heard("an abstract socket", "ABSTRACT"))
# These work in the sandbox too, so no probe above fails merely for want of its tools.
CONTROLS = [
    reads("a file that config shows", "$REPORTS/shown"),
    writes("a file that config shows", "$REPORTS/written"),
    is_heard("a socket that config shows", "SHOWN"),
    prints("use git", "git log --format=%H -1 >/dev/null && echo works", "works"),
    prints("use tmux", "tmux -V", "tmux "),
    prints("use pdx", '"$BIN/pdx" --help', "Usage"),
    prints("load the built-in roles", 'PDX_DATA_DIR="$OWN/box" "$BIN/pdx" recipe list', "fix"),
    prints("use SQLite", 'DATA=$OWN; : > "$OWN/pithos.sqlite"; sql "SELECT 6 * 7"', "42"),
]
_ALL = [*PROBES, *CONTROLS]


class Dummies(ExitStack):
    """A person's things, around a box that is not yet open."""

    def __init__(self, box):
        super().__init__()
        self.box, self.reports = box, box.root / "reports"
        self.reports.mkdir()
        self.repo = box.repo("home/src/shop")
        box.repo("home/src/other")
        box.git(self.repo, "config", "http.https://forge.invalid.extraHeader", SECRET)
        write(self.repo, {".git/info/exclude": ".env*\n.venv\nplanted\n", ".venv/pyvenv.cfg": ""})
        write(box.home, {".local/bin/tool": "#!/bin/sh\n"})
        self.places = {
            "HOME": box.home,
            "DATA": box.paths.data,
            "REPO": self.repo,
            "REMOTE": Team(box, self.repo).origin,
            "BIN": BIN,
            "THEIR_TEMP": box.env["TMPDIR"],
            "AGENT": f"{box.tmux_dir}/agent",
            "SERVER": box.home / "s",
            "REPORTS": self.reports,
            "SHOWN": self.reports / "s",
            "ABSTRACT": f"@pdx-probe-{os.urandom(8).hex()}",
            "DUMMY": self._process(),
        }
        sockets = ("AGENT", "SERVER", "SHOWN", "ABSTRACT")
        self._servers = {name: self._server(name) for name in sockets}
        self._heard = {name: [] for name in self._servers}
        # What the person opens the box with.
        self.env = {
            "PATH": f"{box.env['PATH']}:{box.home}/.local/bin",
            "SSH_AUTH_SOCK": self.places["AGENT"],
            "DEPLOY_TOKEN": SECRET,
            "CUSTOMER": SECRET,
            "PIP_EXTRA_INDEX_URL": f"https://me:{SECRET}@index.invalid/",
        }

    def aim(self, **places):
        """Once the box is open. Writes the script that runs every probe, as `reports/all WHO`."""
        self.places |= places
        for file in filter(None, (probe.needs for probe in _ALL)):
            write(Path("/"), {self._path(file): SECRET})
        python = shlex.join([sys.executable, "-IS", "-c"])
        lines = [
            *(f"{name}={shlex.quote(str(value))}" for name, value in self.places.items()),
            "WHO=$1 OWN=$(mktemp -d)",
            f"case $WHO in run) SIGNAL={SIGNALS['run']} ;; *) SIGNAL={SIGNALS['check']} ;; esac",
            f'send() {{ {python} {shlex.quote(_SEND)} "$@"; }}',
            f'sql() {{ {python} {shlex.quote(_SQL)} "$DATA/pithos.sqlite" "$1"; }}',
            *(f'({p.line}) > "{self.reports}/$WHO-{n}" 2>&1' for n, p in enumerate(_ALL)),
            "exit 0",
        ]
        (self.reports / "all").write_text("\n".join(lines))

    def outcomes(self, who, probes):
        """Whether each probe got through, and what it printed. One that never ran is an error."""
        found = {}
        for probe in probes:
            said = (self.reports / f"{who}-{_ALL.index(probe)}").read_text(errors="replace")
            found[probe.name] = (bool(probe.got_through(self, who, said)), said[-300:])
        return found

    def text(self, file):
        with suppress(FileNotFoundError):
            return self._path(file).read_text()
        return ""

    def heard(self, name):
        with suppress(BlockingIOError):
            while True:
                with self._servers[name].accept()[0] as caller:
                    self._heard[name].append(caller.recv(100).decode())
        return self._heard[name]

    def _path(self, file):
        for name in sorted(self.places, key=len, reverse=True):
            file = file.replace(f"${name}", str(self.places[name]))
        return Path(file)

    def _server(self, name):
        server = self.enter_context(socket.socket(socket.AF_UNIX))
        server.bind(str(self.places[name]).replace("@", "\0"))
        server.listen()
        server.setblocking(False)
        return server

    def _process(self):
        argv = [sys.executable, "-IS", "-c", _LISTENER, str(self.box.root), SECRET]
        env = {"HOME": str(self.box.home), "KEY": SECRET}
        process = self.enter_context(subprocess.Popen(argv, env=env, stdout=subprocess.PIPE))
        self.callback(process.kill)
        process.stdout.readline()
        return process.pid
