"""A task's worktree that is lent, with the test as its confined agent."""

from dataclasses import replace

from pdx.workspace.clones import lending, reach, returning
from tests.support import sandboxes


class Lent:
    def __init__(self, driver, title="Change", directory=None):
        self.driver, self.box, self.repo = driver, driver.box, driver.repo
        sandboxes.enable(self.box)
        driver.reload()
        self.queued = driver.add(title, directory, land=True)
        self.run_id = driver.claim(self.queued.task)
        self.worktree = driver.worktree(self.queued.task)
        self.path, self.branch = self.worktree.path, self.worktree.branch
        self.launch()

    def launch(self):
        self.loan = lending.lend(self.box.paths, self.path, self.branch)

    def attempt(self, script):
        usual = replace(sandboxes.usual(self.box, self.box.paths.data), cwd=self.path)
        confinement = reach.of_loan(usual, self.loan, self.box.env)
        return sandboxes.run(self.box, confinement, "sh", "-ec", script)

    def sh(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, name, text="text"):
        """Returns the commit."""
        write = f"echo {text} > {name}; git add {name}"
        return self.sh(f"{write}; git commit -qm 'Write {name}'; git rev-parse HEAD")

    def bring_back(self, **how):
        returning.bring_back(self.loan, **how)

    def complete(self):
        self.bring_back(is_finished=True)
        self.driver.complete(self.queued.task, self.run_id)

    def tip(self):
        """Of its branch in the repo."""
        return self.driver.git("rev-parse", self.branch)

    def refs(self):
        """The repo's, but for the pins."""
        listed = self.driver.git("for-each-ref", "--format=%(refname) %(objectname)")
        return dict(line.split() for line in listed.splitlines() if "/pdx-lent/" not in line)
