"""A repo on GitHub."""

from collections.abc import Collection, Iterable, Mapping
from typing import ClassVar

from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.forges import rest, shapes
from pdx.forges.errors import Forbidden, Refused
from pdx.forges.github import queries
from pdx.forges.github import shapes as own
from pdx.forges.github.gh import Gh
from pdx.forges.records import (
    Access,
    Ci,
    CiState,
    ForgeRepo,
    Glance,
    Head,
    Job,
    LineComment,
    Method,
)
from pdx.forges.shapes import name_of

_POLLED_AT_ONCE = 50
_STATUSES: dict[str, CiState] = {"success": "passed", "pending": "pending"}
_CONCLUSIONS: dict[str | None, CiState] = {
    None: "pending",
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
}
# "unstable" has a failing check that the repo does not require.
_MERGEABLE = ("clean", "has_hooks", "unstable")
_LONGEST_SUMMARY = 4000


class GitHub(rest.RestForge):
    page_size: ClassVar[Mapping[str, int]] = {"per_page": 100}

    def __init__(self, config: Config, repo: ForgeRepo) -> None:
        limits = config.section(Limits)
        super().__init__(repo, Gh(repo.site, limits), limits)

    def access(self) -> Access:
        found = self._api.get(self._root, own.Settings)
        allowed = (found.allow_merge_commit, found.allow_squash_merge, found.allow_rebase_merge)
        return rest.access(found.default_branch, found.permissions, allowed, found.parent)

    def may_write(self, login: str, reviewed: int | None = None) -> bool:
        try:
            return bool(login) and self._has_permission(login)
        except Forbidden:
            if reviewed is None:
                raise
            return queries.reviewer_may_push(self._api, self.repo, reviewed, login)

    def poll(self, numbers: Collection[int], ci_of: Collection[int] = ()) -> dict[int, Glance]:
        ordered, step = sorted(numbers), _POLLED_AT_ONCE
        batches = (ordered[start : start + step] for start in range(0, len(ordered), step))
        found = (queries.glances(self._api, self.repo, batch) for batch in batches)
        return {glance.pull.number: glance for batch in found for glance in batch}

    def ci(self, commit: str) -> Ci:
        root = f"{self._root}/commits/{commit}"
        runs = self._api.every(f"{root}/check-runs", own.CheckRun, inside="check_runs")
        statuses = self._api.every(f"{root}/status", own.Status, inside="statuses")
        return rest.summed([*map(_of_run, runs), *map(_of_status, statuses)])

    def line_comments(self, number: int, review: str) -> list[LineComment]:
        # A review's own list of comments gives their place in the diff, and no line.
        found = self._line_comments(number)
        return [_comment(each) for each in found if str(each.pull_request_review_id) == review]

    def thread(self, number: int, start: LineComment) -> list[LineComment]:
        found = map(_comment, self._line_comments(number))
        return [each for each in found if each.thread == start.thread]

    def reply(self, number: int, to: LineComment, body: str) -> None:
        path = f"{self._root}/pulls/{number}/comments/{to.thread}/replies"
        self._api.write("POST", path, {"body": rest.fit(body)})

    def labeller(self, number: int, label: str) -> str | None:
        events = self._api.every(f"{self._root}/issues/{number}/events", own.Event)
        own_events = [each for each in events if rest.is_label(each.label, label)]
        last = own_events[-1] if own_events else None
        return name_of(last.actor) if last and last.event == "labeled" else None

    def _line_comments(self, number: int) -> list[own.LineComment]:
        return self._api.every(f"{self._root}/pulls/{number}/comments", own.LineComment)

    def _open_pulls(self, head: Head, base: str) -> Iterable[shapes.Pull]:
        query = {"state": "open", "head": self._spelled(head), "base": base}
        return self._api.every(f"{self._root}/pulls", shapes.Pull, **query)

    def _titled(self, title: str, draft: bool) -> Mapping[str, object]:
        return {"title": title, "draft": draft}

    def _conflicts(self, pull: shapes.Pull) -> bool | None:
        return None if pull.mergeable is None else not pull.mergeable

    def _merge(self, number: int, head_commit: str, method: Method) -> None:
        # GitHub would let an admin's token merge past the rules, with no sign that it did.
        if (state := self._pull(number).mergeable_state) not in _MERGEABLE:
            raise Refused("It may not be merged", f"GitHub says that it is {state}.")
        fields = {"sha": head_commit, "merge_method": method}
        self._api.write("PUT", f"{self._root}/pulls/{number}/merge", fields)


def _of_run(run: own.CheckRun) -> tuple[CiState, Job]:
    said = "\n".join(filter(None, (run.output.title, run.output.summary))) or run.conclusion or ""
    # A job of GitHub Actions has the id of its check run.
    log_id = str(run.id) if run.app and run.app.slug == "github-actions" else None
    job = Job(run.name, run.details_url or run.html_url or "", said[:_LONGEST_SUMMARY], log_id)
    return _CONCLUSIONS.get(run.conclusion, "failed"), job


def _of_status(status: own.Status) -> tuple[CiState, Job]:
    job = Job(status.context, status.target_url or "", status.description or "")
    return _STATUSES.get(status.state, "failed"), job


def _comment(found: own.LineComment) -> LineComment:
    line = None if found.subject_type == "file" else found.line or found.original_line
    return LineComment(
        str(found.id),
        name_of(found.user),
        found.body,
        found.path,
        line,
        on_old_side=found.side == "LEFT",
        thread=str(found.in_reply_to_id or found.id),
    )
