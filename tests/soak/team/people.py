"""The person and the teammate, who work in the repos while the box lands changes."""

from tests.support.repos.team import Team
from tests.support.waiting import wait_until


class Person:
    """All that they write is under mine/. They push nothing, and remember what they did."""

    def __init__(self, box, repo, random, has_remote):
        self.box, self.repo, self.random, self.has_remote = box, repo, random, has_remote
        self.branch = "main"
        self.acts = 0
        # Where they last left each ref but the trunk.
        self.refs = {}
        self.committed = {}
        self.uncommitted = {}
        self.commits = set()
        self.amended_away = set()
        (repo / "mine").mkdir()
        self._git("tag", "start")
        self.refs["refs/tags/start"] = self._head()

    def act(self):
        self.acts += 1
        acts = [self.commit, self.switch, self.rebase, self.amend, self.scribble]
        self.random.choices(acts, [3, 3, 2, 2, 1])[0]()
        if self.branch != "main":
            self.refs[f"refs/heads/{self.branch}"] = self._head()

    def commit(self, *flags):
        name = f"mine/{self.acts}"
        self._write(name)
        self._git("add", name)
        # With -a, a checkout that the box had left out of step would show in their commit.
        self._git("commit", "-qa", *(flags or ("-m", f"Mine {self.acts}")))
        self.committed[name] = self.branch
        self.commits.update(self.box.git(self.repo, "log", "-1", "--format=%H", "--", name).split())

    def amend(self):
        if (head := self._head()) not in self.commits:
            return self.commit()
        self.commit("--amend", "--no-edit")
        if self.branch == "main" and not self._contains("main", head):
            self.amended_away.add(head)
        return None

    def switch(self):
        if self.branch == "main":
            self.branch = f"wip-{self.acts}"
            self._git("switch", "-q", "-C", self.branch)
        else:
            self.branch = "main"
            self._git("switch", "-q", "main")

    def rebase(self):
        if self.branch != "main":
            self._rebase("main")
        elif self.has_remote:
            self._rebase("origin/main")
            if self.random.random() < 0.5:
                self._set_aside()

    def scribble(self):
        name = f"mine/untracked-{self.acts}"
        self.uncommitted[name] = self._write(name)

    def _set_aside(self):
        """Their commits go to a branch, so that their trunk can follow the remote's again."""
        name = f"kept-{self.acts}"
        self._git("branch", "-f", name)
        self.refs[f"refs/heads/{name}"] = self.box.git(self.repo, "rev-parse", name)
        self._git("reset", "-q", "--keep", "origin/main")
        self.committed |= {file: name for file, on in self.committed.items() if on == "main"}

    def _rebase(self, onto):
        def done():
            if self._try("rebase", "-q", onto):
                return True
            self._try("rebase", "--abort")
            return False

        wait_until(done, what=f"the person's rebase in {self.repo}")

    def _write(self, name):
        (self.repo / "mine").mkdir(exist_ok=True)
        (self.repo / name).write_text(name)
        return name

    def _git(self, *args):
        """As anyone does, they try again if another git has the lock."""
        wait_until(lambda: self._try(*args), what=f"git {args}", state=lambda: self._said)

    def _try(self, *args):
        done = self.box.run("git", *args, cwd=self.repo, check=False)
        self._said = done.stderr
        return done.returncode == 0

    def _contains(self, history, commit):
        return self._try("merge-base", "--is-ancestor", commit, history)

    def _head(self):
        return self.box.git(self.repo, "rev-parse", "HEAD")


class Teammate(Team):
    def __init__(self, box, repo):
        super().__init__(box, repo)
        self.git("config", "core.logAllRefUpdates", "true")
        self.commits = {self.tip()}

    def push(self, files):
        def pushed():
            script = "git fetch -q && git reset -q --hard origin/main"
            self.box.run("sh", "-c", script, cwd=self.clone)
            self.commit(files)
            self.commits.add(self.box.git(self.clone, "rev-parse", "HEAD"))
            return not self.box.run("git", "push", cwd=self.clone, check=False).returncode

        wait_until(pushed, what="the teammate's push")
