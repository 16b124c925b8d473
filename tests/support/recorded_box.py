"""A real store with repos, launches and hook reports, for tests of the views. No process runs."""

from pathlib import Path

from pdx.config.load import effective
from pdx.domain.records import SYSTEM_RUN
from pdx.store import claims
from pdx.store.graph import artifacts
from pdx.store.records import runs, scopes
from pdx.store.reports.overview import Filter
from pdx.store.supervision import approvals, endings, launches, spending
from pdx.system.paths import Paths
from pdx.views.overview.source import Source
from pdx.workspace import work
from tests.support.store import StoreDriver


class RecordedBox(StoreDriver):
    def __init__(self, data, repos=None):
        self.paths = Paths(Path(data), Path(data) / "config")
        super().__init__(data, rules=effective(self.paths).rules)
        self.skip_fsync()
        self.repos = Path(repos or Path(data).parent)
        self.source = Source(self.paths, self.store)

    def view(self, at=None, **wanted):
        return self.source.overview(at, Filter(**wanted))

    def row(self, task_id, at=None):
        view = self.view(at)
        rows = [*view["moving"], *view["planned"], *view["finished"]]
        return next(row for row in rows if row["id"] == task_id)

    def repo(self, name):
        """Returns its scope's id."""
        (self.repos / name / ".git").mkdir(parents=True, exist_ok=True)
        return self.do(scopes.upsert, "repo", self.repos / name).id

    def add_landing(self, scope_id, title, **options):
        """Work in a worktree of its own. Returns the task and the task that lands it."""
        given = {"run_id": SYSTEM_RUN, "origin": "person", "body": "Details.", **options}
        given |= {"scope_id": scope_id, "capability": "execute", "title": title}
        queued = self.do(work.enqueue, self.paths, worktree=True, land=True, **given)
        return queued.task, queued.land

    def launch(self, capability, scope_id="global", kind="claude", task_id=None):
        with self.store.write() as tx:
            role = tx.rules.claimants(capability)[0]
            run = runs.upsert(
                tx,
                agent=role.name,
                mode=role.mode,
                scope_id=scope_id,
                cwd=scopes.get(tx, scope_id).canonical_path or "/",
                harness_kind=kind,
                session_id="session",
                session_log_path="",
            )
            launches.intend(tx, run, capability=capability, name=run.id, for_task_id=task_id)
            launches.started(tx, run.id, None, run.id, has_hooks=kind != "command")
        return run.id

    def start(self, capability, scope_id="global", kind="claude"):
        """Launch a run, and claim with it. Returns (run id, task id, token)."""
        run = self.launch(capability, scope_id, kind)
        if kind != "command":
            self.report(run, "working")
        task = self.do(claims.claim, run, scope_id, capability)
        return run, task.id, task.fencing_token

    def end(self, run_id):
        self.do(endings.cleanup, run_id, "It exited.")
        self.do(launches.gone, run_id, 0)

    def report(self, run_id, activity):
        self.do(launches.report, run_id, activity)

    def event(self, type, **fields):
        with self.store.write() as tx:
            tx.event(type, **fields)

    def wrote(self, run_id, *names):
        run = self.do(runs.get, run_id)
        for name in names:
            path = str(Path(run.cwd) / name)
            self.event("run.wrote", run_id=run.id, task_id=run.task_id, path=path)

    def spend(self, run_id, usd, tokens=1000):
        totals = dict.fromkeys(spending.COUNTS, tokens and 0)
        totals |= {"input_tokens": tokens, "cost_usd": usd}
        self.do(spending.record, self.do(launches.get, run_id), totals, tokens and "model")

    def ask(self, run_id, command="git push", seconds=600):
        run = self.do(runs.get, run_id)
        reason = "It publishes commits to a remote."
        ask = approvals.Ask("Bash", command, command, run.cwd, "git-push", reason, command)
        self.report(run_id, "waiting")
        return self.do(approvals.request, run, ask, seconds).id


_FEATURES = {
    "shop": ["discount codes", "saved carts", "order emails"],
    "api": ["rate limits", "cursor paging"],
    "docs-site": ["search", "dark mode"],
}


def busy(recorded):
    """Three repos and forty tasks, in every state. Returns a task that has much to show."""
    do, tick = recorded.do, recorded.clock.advance
    recorded.launch("escalate")
    recorded.report(recorded.sql("SELECT run_id FROM launches")[0]["run_id"], "idle")
    builds = []
    for name, features in _FEATURES.items():
        repo = recorded.repo(name)
        for feature in features:
            plan = recorded.add("triage", scope_id=repo, title=f"Plan {feature}")
            held = recorded.start("triage", repo)
            tick(140)
            recorded.spend(held[0], 0.18)
            do(claims.complete, *held, {})
            recorded.end(held[0])
            body = f"Add **{feature}**.\n\n- Keep the public API as it is.\n- Cover it with tests."
            build, land = recorded.add_landing(repo, f"Add {feature}", after=[plan], body=body)
            recorded.add("review", scope_id=repo, title=f"Review {feature}", after=[land.id])
            builds.append(build)
        for chore in ("Update the lock file", "Fix a flaky test", "Tidy the changelog"):
            recorded.add("execute", scope_id=repo, title=chore)
    recorded.add("triage", title="Sort this week's bug reports")
    started = [recorded.start("execute", builds[n].scope_id) for n in (0, 1, 2, 3, 5)]
    for number, (run, *_) in enumerate(started):
        tick(200)
        recorded.spend(run, 0.4 + number * 0.37, 180_000)
    report = "## What changed\n\nCarts are kept for **30 days**.\n\n"
    report += "| Tests | Result |\n|:--|--:|\n| 42 | pass |"
    do(artifacts.add, *started[1], "report", "Saved carts", report)
    recorded.wrote(started[1][0], "src/cart.py", "src/models/saved.py", "tests/test_cart.py")
    recorded.wrote(started[2][0], "src/cart.py", "src/mail.py")
    recorded.ask(started[2][0], "git push origin pdx/order-emails", seconds=86400)
    do(claims.fail, *started[3], "The migration needs a database that is not running.")
    recorded.end(started[3][0])
    do(claims.complete, *started[0], {})
    recorded.end(started[0][0])
    landing = recorded.start("land", recorded.repo("shop"), "command")
    recorded.event("land.checked", task_id=landing[1], passed=True)
    recorded.event("land.landed", task_id=landing[1], commit="4f1c9e2ab7d0", trunk="main")
    do(claims.complete, *landing, {})
    recorded.end(landing[0])
    recorded.report(recorded.start("review", recorded.repo("shop"))[0], "idle")
    recorded.add("escalate", title="Should paging keep the old offset parameter?")
    tick(300)
    return builds[1].id
