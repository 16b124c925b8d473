import pytest

from pdx.store.landing import pull_requests
from pdx.workspace.pulls import merged, returning


class Proposer:
    """A driver whose repo is a clone from Gitea. The test plays the watcher."""

    def __init__(self, driver, hosted):
        self.driver, self.hosted = driver, hosted
        driver.repo = hosted.clone(driver.box.root / "clone")
        self._login = hosted.admit(driver.box)
        self.configure()

    def configure(self, **landing):
        self.driver.configure(mode="pr", **self._login, **landing)

    def open(self, title="Add a", files=None):
        """Returns the land task, once Hope has opened its pull request."""
        land = self.driver.finished(title, files)
        self.scope_id = self.driver.worktree_of(land).scope_id
        self.driver.land(land)
        return land

    @property
    def pull(self):
        with self.driver.store.read() as tx:
            return pull_requests.of_scope(tx, self.scope_id)

    def note(self, **facts):
        with self.driver.store.write() as tx:
            pull_requests.note(tx, pull_requests.of_scope(tx, self.scope_id).id, **facts)

    def send_back(self, cause="ci", evidence="It failed."):
        with self.driver.store.write() as tx:
            return returning.send_back(tx, self.driver.config, self.scope_id, cause, evidence)

    def refresh(self):
        with self.driver.store.write() as tx:
            return returning.refresh(tx, self.driver.config, self.scope_id)

    def is_busy(self):
        with self.driver.store.read() as tx:
            return returning.is_busy(tx, self.scope_id)

    def merge(self, method="squash"):
        self.hosted.merge(self.pull.number, method)
        self.see_merge()

    def see_merge(self):
        shown = self.hosted.api("GET", f"pulls/{self.pull.number}")
        found = (self.scope_id, shown["merge_commit_sha"], shown["head"]["sha"])
        assert merged.record(self.driver.store, self.driver.config, *found)

    def files(self, branch):
        self.driver.git("fetch", "-q", "origin", branch)
        return self.driver.git("ls-tree", "-r", "--name-only", "FETCH_HEAD").split()


@pytest.fixture
def proposer(driver, gitea):
    return Proposer(driver, gitea.repo())
