"""Repos on a scripted GitHub, which the real gh reaches through a Unix socket."""

import copy
import itertools
import secrets
import shutil
import socketserver
import tempfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import RLock, Thread

from tests.support.forges import github_api
from tests.support.forges.hosted import ROLES, Hosted, Person
from tests.support.harness.pinned import lacking

GH = shutil.which("gh")


class GitHub:
    """`seen` has each request as (host, method, path, headers). `fault`, if set, answers them."""

    site = "https://github.com"

    def __init__(self):
        if GH is None:
            lacking("gh is not installed.")
        self.root = Path(tempfile.mkdtemp(prefix="pdx-github-", dir="/tmp"))
        self.people = {name: Person(name, f"ghp_{secrets.token_hex(18)}") for name in ROLES}
        self.repos, self.seen, self.fault = {}, [], None
        self.lock, self.ids = RLock(), itertools.count(3_000_000_000)
        self._server = socketserver.ThreadingUnixStreamServer(str(self.root / "sock"), _Handler)
        self._server.daemon_threads, self._server.github = True, self
        Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def repo(self, protected=False):
        repo = GitHubRepo(self)
        if protected:
            repo.protect()
        return repo

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self.root, ignore_errors=True)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        github = self.server.github
        body = b"".join(self._chunks())
        github.seen.append((self.headers["Host"], self.command, self.path, dict(self.headers)))
        if github.fault:
            return github.fault(self)
        with github.lock:
            status, headers, content = github_api.answer(github, self, body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = answer

    def _chunks(self):
        yield self.rfile.read(int(self.headers.get("Content-Length", 0)))
        size = self.headers["Transfer-Encoding"] == "chunked"
        while size:
            size = int(self.rfile.readline(), 16)
            yield self.rfile.read(size + 2)[:-2]

    def log_message(self, *args):
        pass


class GitHubRepo(Hosted):
    """It has the methods of `GiteaRepo`. Its git side is a bare repo on this machine."""

    kind = "github"

    def __init__(self, server):
        self.server, self.site = server, server.site
        self.owner, self.box, self.reviewer, self.stranger = map(server.people.get, ROLES)
        self.rights = {"owner": "admin", "box": "write", "reviewer": "write"}
        self._begin(f"owner/shop-{secrets.token_hex(4)}", parent=None)
        self.git(self.scratch, "init", "-q", "--bare", "--initial-branch=main", self.bare)
        self.push_commit("main", {"README.md": "A shop.\n"}, "Start")

    def _begin(self, slug, parent):
        self.slug, self.parent, self.rules = slug, parent, None
        self.scratch = Path(tempfile.mkdtemp(dir=self.server.root))
        self.bare = self.scratch / "bare.git"
        # Issues and pull requests share their numbers.
        self.items, self.statuses, self.check_runs, self.logs = {}, {}, {}, {}
        self.server.repos[slug] = self

    def protect(self, approvals=1, checks=("ci",), up_to_date=False):
        self.rules = {"approvals": approvals, "checks": checks, "up_to_date": up_to_date}
        hook = self.bare / "hooks/update"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text('#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo GH006; exit 1; }\n')
        hook.chmod(0o755)

    def push_address(self, by):
        return str(self.bare)

    def clone(self, directory):
        mirror = ("-c", f"url.{self.bare}.insteadOf={self.url}.git")
        self.git(self.scratch, "clone", "-q", *mirror, f"{self.url}.git", directory)
        return Path(directory)

    def admit(self, box, token=None):
        folder = box.home / ".config/gh"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.yml").write_text(
            f"version: 1\nhttp_unix_socket: {self.server.root}/sock\n"
        )
        (box.root / "gh").mkdir(exist_ok=True)
        if not (link := box.root / "gh/gh").exists():
            link.symlink_to(GH)
            box.env["PATH"] += f":{link.parent}"
        box.env["GH_TOKEN"] = token or self.box.token
        return {}

    def fork(self, by=None):
        fork = copy.copy(self)
        fork.owner = fork.reviewer = by = by or self.box
        fork.rights = {by.login: "admin"}
        fork._begin(f"{by.login}/{self.slug.partition('/')[2]}", parent=self.slug)
        self.git(self.scratch, "clone", "-q", "--bare", self.bare, fork.bare)
        return fork

    def status(self, commit, state, name="ci", url="", description=""):
        self.statuses.setdefault(commit, {})[name] = {
            "context": name,
            "state": state,
            "target_url": url or None,
            "description": description or None,
        }

    def job(self, commit, name, conclusion, log=""):
        """A job of GitHub Actions. With no conclusion it is still running."""
        number = next(self.server.ids)
        page = f"{self.url}/actions/runs/1/job/{number}"
        self.logs[number] = log
        self.check_runs.setdefault(commit, {})[name] = {
            "id": number,
            "name": name,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "html_url": page,
            "details_url": page,
            "output": {"title": None, "summary": None, "text": None},
            "app": {"slug": "github-actions"},
        }

    def review(self, number, event, body="", comments=(), by=None):
        states = {"REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
        lines = [{"path": path, "line": line, "body": text} for path, line, text in comments]
        login = (by or self.reviewer).login
        with self.server.lock:
            return github_api.add_review(self, number, login, states.get(event, event), body, lines)

    def dismiss(self, number, review):
        [found] = (each for each in self.items[number]["reviews"] if each["id"] == int(review))
        found["state"] = "DISMISSED"

    def comment(self, number, body, by=None):
        github_api.add_comment(self, number, (by or self.reviewer).login, body)

    def issue(self, title, body="", label=None, by=None):
        with self.server.lock:
            number = github_api.add_item(self, self.stranger.login, title, body)["number"]
        if label:
            self.label(number, label, by)
        return number

    def label(self, number, name, by=None):
        github_api.add_event(self, number, "labeled", name, (by or self.reviewer).login)

    def unlabel(self, number, name):
        github_api.add_event(self, number, "unlabeled", name, self.owner.login)

    def remove_writer(self, person):
        del self.rights[person.login]

    def merge(self, number, method="squash", by=None):
        with self.server.lock:
            github_api.merge(self, self.items[number], method)

    def close(self, number):
        self.items[number]["state"] = "closed"

    def is_open(self, number):
        return self.items[number]["state"] == "open"

    def pulls(self):
        with self.server.lock:
            return [github_api.pull(self, each) for each in self.items.values() if "source" in each]

    def comments(self, number):
        return [each["body"] for each in self.items[number]["comments"]]
