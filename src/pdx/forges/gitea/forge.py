"""A repo on Gitea or Forgejo."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar
from urllib.parse import urljoin

from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.forges import answering, rest, shapes
from pdx.forges.errors import BadReply, Forbidden, Missing, Refused, Unreachable
from pdx.forges.gitea import shapes as own
from pdx.forges.gitea import writers
from pdx.forges.gitea.client import Client
from pdx.forges.records import (
    Access,
    Ci,
    CiState,
    Comment,
    ForgeRepo,
    Glance,
    Head,
    Job,
    LineComment,
    Method,
)
from pdx.forges.shapes import name_of

_STATES: dict[str, CiState] = {
    **dict.fromkeys(("success", "warning", "skipped"), "passed"),
    **dict.fromkeys(("failure", "error"), "failed"),
}
_JOB_PAGE = re.compile(r"/actions/runs/\d+/jobs/\d+$")


class Gitea(rest.RestForge):
    page_size: ClassVar[Mapping[str, int]] = {"limit": 50}
    only_issues: ClassVar[Mapping[str, str]] = {"type": "issues"}

    def __init__(self, config: Config, repo: ForgeRepo) -> None:
        super().__init__(repo, Client(config, repo.site), config.section(Limits))

    def access(self) -> Access:
        found = self._api.get(self._root, own.Settings)
        allowed = (found.allow_merge_commits, found.allow_squash_merge, found.allow_rebase)
        return rest.access(found.default_branch, found.permissions, allowed, found.parent)

    def may_write(self, login: str, reviewed: int | None = None) -> bool:
        try:
            return bool(login) and self._has_permission(login)
        except Forbidden:
            return writers.includes(self._api, self.repo, login)

    def poll(self, numbers: Collection[int], ci_of: Collection[int] = ()) -> dict[int, Glance]:
        glances = {}
        for pull in self._wanted(set(numbers)):
            ci = rest.summed(self._jobs(pull.head.sha)).state if pull.number in ci_of else None
            stamp = f"{pull.updated_at} {pull.head.sha} {pull.comments} {pull.review_comments}"
            glances[pull.number] = Glance(self._record(pull), ci, stamp)
        return glances

    def ci(self, commit: str) -> Ci:
        ci = rest.summed(self._jobs(commit))
        if not any(_JOB_PAGE.search(job.url) for job in ci.failed):
            return ci
        ids = self._log_ids(commit)
        return replace(
            ci, failed=tuple(replace(x, log_id=ids.get(_page(x.url))) for x in ci.failed)
        )

    def line_comments(self, number: int, review: str) -> list[LineComment]:
        path = f"{self._root}/pulls/{number}/reviews/{review}/comments"
        return [
            LineComment(
                str(each.id),
                name_of(each.user),
                each.body,
                each.path,
                each.position or each.original_position or None,
                on_old_side=not each.position and each.original_position > 0,
                # Gitea has no threads but this: the comments on one line.
                thread=f"{each.position}:{each.original_position}:{each.path}",
            )
            for each in sorted(self._api.every(path, own.LineComment), key=lambda each: each.id)
        ]

    def comments(self, number: int) -> list[Comment]:
        try:
            return super().comments(number)
        except Unreachable:
            # For an issue that was deleted, that answers 500, and this 404.
            self._api.get(f"{self._root}/issues/{number}", object)
            raise

    def thread(self, number: int, start: LineComment) -> list[LineComment]:
        reviews = [str(each.id) for each in self._reviews(number) if each.comments_count]
        found = [each for review in reviews for each in self.line_comments(number, review)]
        same = [each for each in found if each.thread == start.thread]
        return sorted(same, key=lambda each: int(each.id))

    def reply(self, number: int, to: LineComment, body: str) -> None:
        # A reply is a review here, and would submit one that the person is still writing.
        reviews = self._api.every(f"{self._root}/pulls/{number}/reviews", shapes.Review)
        if any(x.state == "PENDING" and name_of(x.user) == self.login() for x in reviews):
            raise Refused("The box cannot reply", "Its account has a review under way there.")
        side = "old_position" if to.on_old_side else "new_position"
        comment = {"path": to.path, side: to.line or 0, "body": rest.fit(body)}
        review = {"event": "COMMENT", "body": answering.marked("reply", ""), "comments": [comment]}
        self._api.write("POST", f"{self._root}/pulls/{number}/reviews", review)

    def labeller(self, number: int, label: str) -> str | None:
        events = self._api.every(f"{self._root}/issues/{number}/timeline", own.Event, untold=True)
        own_events = [x for x in events if x.type == "label" and rest.is_label(x.label, label)]
        last = own_events[-1] if own_events else None
        return name_of(last.user) if last and last.body == "1" else None

    def _wanted(self, numbers: set[int]) -> Iterator[shapes.Pull]:
        """From the list of the open ones, newest first, for as long as that saves requests."""
        pages = self._api.pages(f"{self._root}/pulls", shapes.Pull, state="open")
        for spent in range(len(numbers)):
            if len(numbers) <= spent + 1 or not (page := next(pages, None)):
                break
            yield from [each for each in page if each.number in numbers]
            numbers = numbers - {each.number for each in page}
            if all(number > page[-1].number for number in numbers):
                break
        for number in sorted(numbers):
            try:
                yield self._pull(number)
            except Missing:
                # Only the pull request has gone, unless this fails too.
                self._api.get(self._root, shapes.Repo)

    def _jobs(self, commit: str) -> Iterator[tuple[CiState, Job]]:
        path = f"{self._root}/commits/{commit}/status"
        for each in self._api.every(path, own.Status, inside="statuses"):
            # Its own jobs link to a path on the site.
            is_path = re.match(r"/(?!/)", each.target_url)
            url = urljoin(self.repo.site, each.target_url) if is_path else each.target_url
            yield _STATES.get(each.status, "pending"), Job(each.context, url, each.description)

    def _log_ids(self, commit: str) -> dict[str, str]:
        """By the page of each job. Forgejo and older versions of Gitea do not tell them."""
        ids, root = {}, f"{self._root}/actions/runs"
        with suppress(Missing, Forbidden, BadReply):
            for run in self._api.every(root, own.Run, inside="workflow_runs", head_sha=commit):
                for job in self._api.every(f"{root}/{run.id}/jobs", own.RunJob, inside="jobs"):
                    ids[_page(job.html_url)] = str(job.id)
        return ids

    def _open_pulls(self, head: Head, base: str) -> Iterator[shapes.Pull]:
        path = f"{self._root}/pulls"
        for page in self._api.pages(path, shapes.Pull, state="open", base_branch=base):
            yield from page

    def _titled(self, title: str, draft: bool) -> Mapping[str, object]:
        return {"title": f"WIP: {title}" if draft else title}

    def _conflicts(self, pull: shapes.Pull) -> bool | None:
        # A draft never counts as mergeable.
        return None if pull.draft else not pull.mergeable

    def _merge(self, number: int, head_commit: str, method: Method) -> None:
        fields = {"Do": method, "head_commit_id": head_commit}
        self._api.write("POST", f"{self._root}/pulls/{number}/merge", fields)


def _page(url: str) -> str:
    return url.rpartition("/actions/")[2]
