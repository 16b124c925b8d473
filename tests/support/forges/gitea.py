"""One real Gitea for a whole test run, on loopback, and repos on it with people around them."""

import copy
import getpass
import http.client
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

from pdx.system.locks import is_locked, locked
from tests.support.box import system_path
from tests.support.forges.hosted import ROLES, Hosted, Person
from tests.support.harness.pinned import lacking
from tests.support.waiting import wait_until

PROGRAM = Path(__file__).parents[3] / ".tools/gitea/bin/gitea"
PASSWORD = "a-dummy-password"
SETTINGS = """\
WORK_PATH = {root}
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
; A channel can take a finished job for a queued one, and then never checks that pull request again.
[queue.pr_patch_checker]
TYPE = level
[log]
LEVEL = Warn
"""
# Stays for as long as the test run does, however that ends. Then it stops Gitea and tidies up.
KEEPER = """\
import fcntl, psutil, shutil, subprocess, sys
root, run, *argv = sys.argv[1:]
alive = open(f"{root}/alive", "w")
fcntl.flock(alive, fcntl.LOCK_EX)
gitea = subprocess.Popen(argv)
try:
    psutil.Process(int(run)).wait()
finally:
    gitea.kill()
    gitea.wait()
    shutil.rmtree(root, ignore_errors=True)
"""


class Gitea:
    def __init__(self, root):
        self.root = root
        told = json.loads((root / "server.json").read_text())
        self.site = told["site"]
        self.people = {name: Person(name, token) for name, token in told["tokens"].items()}

    @classmethod
    def shared(cls):
        """The first of a run's workers to ask starts it. It ends when the run's process does."""
        if not PROGRAM.exists():
            lacking(f"Gitea is not in {PROGRAM.parent}. `make verify` installs it.")
        run = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
        root = Path(f"/tmp/pdx-gitea-{os.getuid()}-{run}")
        root.mkdir(mode=0o700, exist_ok=True)
        with locked(root / "starting"):
            if not ((root / "server.json").exists() and is_locked(root / "alive")):
                _start(root, run)
        return cls(root)

    def repo(self, protected=False, organisation=False):
        return GiteaRepo(self, protected, organisation)

    def api(self, method, path, fields=None, by=None, check=True):
        """What it answers, as JSON if it is. `path` is under /api/v1."""
        login = f"token {(by or self.people['owner']).token}"
        return call(self.site, method, f"/api/v1/{path}", fields, {"Authorization": login}, check)

    def token(self, person, *scopes):
        return _token(self.site, person.login, scopes)


class GiteaRepo(Hosted):
    kind = "gitea"

    def __init__(self, server, protected, organisation):
        self.server, self.site = server, server.site
        self.owner, self.box, self.reviewer, self.stranger = map(server.people.get, ROLES)
        self.scratch = Path(tempfile.mkdtemp(dir=server.root))
        name, place = f"shop-{secrets.token_hex(4)}", "user"
        if organisation:
            server.api("POST", "orgs", {"username": name})
            place = f"orgs/{name}"
        fields = {"name": name, "auto_init": True, "readme": "Default", "default_branch": "main"}
        self.slug = server.api("POST", f"{place}/repos", fields)["full_name"]
        for person in () if organisation else (self.box, self.reviewer):
            self.api("PUT", f"collaborators/{person.login}", {"permission": "write"})
        if protected:
            self.protect()

    def api(self, method, path, fields=None, by=None, check=True):
        """`path` is under the repo."""
        return self.server.api(method, f"repos/{self.slug}/{path}".rstrip("/"), fields, by, check)

    def protect(self, approvals=1, checks=("ci",), up_to_date=False):
        rules = {"enable_status_check": bool(checks), "status_check_contexts": list(checks)}
        rules |= {"rule_name": "main", "required_approvals": approvals}
        rules["block_on_outdated_branch"] = up_to_date
        self.api("POST", "branch_protections", rules)

    def push_address(self, by):
        return f"{self.url}.git".replace("://", f"://{by.login}:{PASSWORD}@")

    def clone(self, directory):
        """The person's own checkout. Its git logs in as `box`, and not with the box's token."""
        login = f"!f() {{ echo username={self.box.login}; echo password={PASSWORD}; }}; f"
        helper = ("-c", f"credential.helper={login}")
        self.git(self.scratch, "clone", "-q", *helper, f"{self.url}.git", directory)
        return Path(directory)

    def admit(self, box, token=None):
        """Give a box its login. Returns what `[landing]` then needs."""
        file = box.home / "gitea-token"
        file.write_text(f"{token or self.box.token}\n")
        file.chmod(0o600)
        return {"token_files": {self.site: str(file)}}

    def fork(self, by=None):
        fork = copy.copy(self)
        fork.owner = fork.reviewer = by = by or self.box
        fork.slug = self.api("POST", "forks", {}, by)["full_name"]
        return fork

    def status(self, commit, state, name="ci", url="", description=""):
        """`state` is pending, success, failure or error."""
        fields = {"state": state, "context": name, "target_url": url, "description": description}
        self.api("POST", f"statuses/{commit}", fields)

    def review(self, number, event, body="", comments=(), by=None):
        """`event` is APPROVED, REQUEST_CHANGES or COMMENT. A comment is (path, line, body)."""
        lines = [{"path": path, "new_position": n, "body": text} for path, n, text in comments]
        fields = {"event": event, "body": body, "comments": lines}
        return self.api("POST", f"pulls/{number}/reviews", fields, by or self.reviewer)["id"]

    def dismiss(self, number, review):
        self.api("POST", f"pulls/{number}/reviews/{review}/dismissals", {"message": "No."})

    def comment(self, number, body, by=None):
        self.api("POST", f"issues/{number}/comments", {"body": body}, by or self.reviewer)

    def issue(self, title, body="", label=None, by=None):
        """The stranger files it, and `by` puts the label on. Returns its number."""
        number = self.api("POST", "issues", {"title": title, "body": body}, self.stranger)["number"]
        if label:
            self.label(number, label, by)
        return number

    def label(self, number, name, by=None):
        fields = {"labels": [self._label_id(name)]}
        self.api("POST", f"issues/{number}/labels", fields, by or self.reviewer)

    def unlabel(self, number, name):
        self.api("DELETE", f"issues/{number}/labels/{self._label_id(name)}")

    def remove_writer(self, person):
        self.api("DELETE", f"collaborators/{person.login}")

    def merge(self, number, method="squash", by=None):
        """Waits while Gitea is still working out whether it can be merged."""
        path, fields = f"pulls/{number}/merge", {"Do": method}
        last = []

        def is_merged():
            last[:] = [self.api("POST", path, fields, by or self.reviewer, check=False)]
            return not last[0]

        wait_until(is_merged, what=f"the merge of #{number}", state=lambda: last)

    def close(self, number):
        self.api("PATCH", f"issues/{number}", {"state": "closed"})

    def is_open(self, number):
        return self.api("GET", f"issues/{number}")["state"] == "open"

    def pulls(self):
        """All of them, oldest first, as the API gives them."""
        found = []
        while page := self.api("GET", f"pulls?state=all&limit=50&page={len(found) // 50 + 1}"):
            found += page
            if len(page) < 50:
                break
        return sorted(found, key=lambda each: each["number"])

    def comments(self, number):
        """The text of each comment in the conversation."""
        return [each["body"] for each in self.api("GET", f"issues/{number}/comments")]

    def _label_id(self, name):
        known = {each["name"]: each["id"] for each in self.api("GET", "labels")}
        return known.get(name) or self.api("POST", "labels", {"name": name, "color": "#000"})["id"]


def call(site, method, path, fields=None, headers=None, check=True):
    body = None if fields is None else json.dumps(fields)
    with closing(http.client.HTTPConnection(urlsplit(site).netloc, timeout=120)) as connection:
        connection.request(
            method, path, body, {"Content-Type": "application/json", **(headers or {})}
        )
        answer = connection.getresponse()
        text = answer.read().decode()
    assert not check or answer.status < 300, f"{method} {path}: {answer.status} {text}"
    with suppress(ValueError):
        return json.loads(text)
    return text


def _start(root, run):
    for stale in ("data", "custom"):
        shutil.rmtree(root / stale, ignore_errors=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site, settings = f"http://127.0.0.1:{port}", root / "app.ini"
    settings.write_text(SETTINGS.format(root=root, user=getpass.getuser(), port=port))
    env = {"PATH": os.pathsep.join(system_path()), "HOME": str(root), "USER": getpass.getuser()}
    gitea = [str(PROGRAM), "--config", str(settings)]
    admin = ["--username", "admin", "--password", PASSWORD, "--email", "admin@example.invalid"]
    with (root / "log").open("w") as log:
        quiet = {"env": env, "cwd": root, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        for args in (["migrate"], ["admin", "user", "create", "--admin", *admin]):
            assert subprocess.run([*gitea, *args], **quiet).returncode == 0, _log(root)
        keeper = [sys.executable, "-c", KEEPER, str(root), str(run), *gitea, "web"]
        subprocess.Popen(keeper, start_new_session=True, **quiet)
    wait_until(lambda: _is_up(site), what="Gitea", state=lambda: _log(root), timeout=240)
    for name in ROLES:
        fields = {"username": name, "password": PASSWORD, "email": f"{name}@example.invalid"}
        fields["must_change_password"] = False
        call(site, "POST", "/api/v1/admin/users", fields, _basic("admin"))
    # The box gets just what the manual asks for.
    least = ("write:repository", "write:issue", "read:user", "read:organization")
    tokens = {name: _token(site, name, least if name == "box" else ["all"]) for name in ROLES}
    (root / "server.json").write_text(json.dumps({"site": site, "tokens": tokens}))


def _token(site, name, scopes):
    fields = {"name": secrets.token_hex(4), "scopes": list(scopes)}
    return call(site, "POST", f"/api/v1/users/{name}/tokens", fields, _basic(name))["sha1"]


def _basic(name):
    return {"Authorization": f"Basic {b64encode(f'{name}:{PASSWORD}'.encode()).decode()}"}


def _is_up(site):
    with suppress(OSError):
        return "version" in call(site, "GET", "/api/v1/version", check=False)
    return False


def _log(root):
    return (root / "log").read_text()[-3000:]
