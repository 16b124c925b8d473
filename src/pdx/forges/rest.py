"""What both kinds of forge do alike, since Gitea's API follows GitHub's."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import compress
from typing import ClassVar
from urllib.parse import quote

from pdx.config.sections.limits import Limits
from pdx.domain.text import printable
from pdx.forges import logs, shapes
from pdx.forges.api import Api
from pdx.forges.errors import Behind, HeadMoved, Missing, NotMergeable, Refused
from pdx.forges.records import (
    Access,
    Ci,
    CiState,
    Comment,
    ForgeRepo,
    Head,
    Issue,
    Job,
    Method,
    PullRequest,
    PullState,
    Review,
    Verdict,
)
from pdx.forges.shapes import name_of
from pdx.forges.transport import Transport
from pdx.system.masking import known

# GitHub refuses a longer title, and a body of more than 65,536 characters. Gitea cuts at 255 bytes.
_LONGEST_TITLE, _LONGEST_BODY = 240, 60_000
# Stands for the name of a fork that was deleted.
GONE = "(deleted)"
_VERDICTS: dict[str, Verdict] = {
    "APPROVED": "approved",
    "DISMISSED": "dismissed",
    **dict.fromkeys(("CHANGES_REQUESTED", "REQUEST_CHANGES"), "changes_requested"),
    **dict.fromkeys(("COMMENTED", "COMMENT"), "commented"),
}


class RestForge(ABC):
    page_size: ClassVar[Mapping[str, int]]
    # What keeps pull requests out of a list of issues, if anything does.
    only_issues: ClassVar[Mapping[str, str]] = {}

    def __init__(self, repo: ForgeRepo, carrier: Transport, limits: Limits) -> None:
        self.repo = repo
        self._api = Api(repo, carrier, self.page_size, limits.forge_reply_bytes)
        self._root = f"repos/{repo.slug}"
        self._seconds = limits.forge_seconds
        self._login = ""

    @property
    def requests(self) -> int:
        return self._api.requests

    def login(self) -> str:
        self._login = self._login or self._api.get("user", shapes.User).login
        return self._login

    def is_protected(self, branch: str) -> bool:
        return self._api.get(f"{self._root}/branches/{quote(branch)}", shapes.Branch).protected

    def find_pull(self, head: Head, base: str) -> PullRequest | None:
        for pull in map(self._record, self._open_pulls(head, base)):
            same_repo = (pull.head.fork or "").lower() == (head.fork or "").lower()
            if same_repo and (pull.head.branch, pull.base) == (head.branch, base):
                return pull
        return None

    def open_pull(
        self, head: Head, base: str, title: str, body: str, *, draft: bool = False
    ) -> PullRequest:
        fields = {
            "head": self._spelled(head) if head.fork else head.branch,
            "base": base,
            "body": fit(body),
            **self._titled(fit(title, _LONGEST_TITLE), draft),
        }
        try:
            reply = self._api.send("POST", f"{self._root}/pulls", fields)
        except Refused:
            if found := self.find_pull(head, base):
                return found
            raise
        return self._record(self._api.read(reply, shapes.Pull))

    def pull(self, number: int) -> PullRequest:
        return self._record(self._pull(number))

    def description(self, number: int) -> str:
        return self._pull(number).body or ""

    def describe(self, number: int, body: str) -> None:
        self._api.write("PATCH", f"{self._root}/pulls/{number}", {"body": fit(body)})

    def close(self, number: int) -> None:
        if self.pull(number).state == "open":
            self._api.write("PATCH", f"{self._root}/pulls/{number}", {"state": "closed"})

    def log_end(self, job: Job) -> str:
        if job.log_id:
            path = f"{self._root}/actions/jobs/{job.log_id}/logs"
            return logs.readable(self._api.end_of(path, logs.FETCHED_BYTES))
        return logs.readable(logs.behind_link(job.url, self.repo.site, self._seconds))

    def reviews(self, number: int) -> list[Review]:
        found = self._reviews(number)
        # Gitea also calls a verdict dismissed when its author gives another.
        last = {name_of(x.user): x.id for x in found if _VERDICTS[x.state] != "commented"}
        dismissed = {x.id for x in found if x.dismissed} & set(last.values())
        return [
            Review(
                str(each.id),
                name_of(each.user),
                "dismissed" if each.id in dismissed else _VERDICTS[each.state],
                each.body or "",
                each.commit_id or "",
                each.html_url,
            )
            for each in found
        ]

    def comments(self, number: int) -> list[Comment]:
        found = self._api.every(f"{self._root}/issues/{number}/comments", shapes.Comment)
        return [Comment(str(x.id), name_of(x.user), x.body or "", x.html_url) for x in found]

    def comment(self, number: int, body: str) -> None:
        self._api.write("POST", f"{self._root}/issues/{number}/comments", {"body": fit(body)})

    def merge(self, number: int, head_commit: str, method: Method) -> None:
        try:
            self._merge(number, head_commit, method)
        except Refused as refusal:
            # Its status does not tell a head that moved from a conflict, or from a lost answer.
            now = self.pull(number)
            if now.head_commit != head_commit:
                detail = f"Its head is {now.head_commit[:12]}, not {head_commit[:12]}."
                raise HeadMoved(f"{now.url} has changed", detail) from None
            if now.state != "merged":
                # Each says so only in words.
                kind = Behind if "is behind" in refusal.detail else NotMergeable
                raise kind(f"{now.url} may not be merged yet", refusal.detail) from None

    def labelled_issues(self, label: str) -> list[Issue]:
        # Both split the filter at commas, and Gitea ignores a label that it does not know.
        query = {"state": "open", **self.only_issues, **({} if "," in label else {"labels": label})}
        found = self._api.every(f"{self._root}/issues", shapes.Issue, **query)
        issues = {
            x.number: Issue(
                x.number, x.html_url, x.title, x.body or "", name_of(x.user), x.updated_at
            )
            for x in found
            if not x.pull_request and any(is_label(each, label) for each in x.labels or ())
        }
        return [issues[number] for number in sorted(issues)]

    def _has_permission(self, login: str) -> bool:
        path = f"{self._root}/collaborators/{quote(login, safe='')}/permission"
        try:
            found = self._api.get(path, shapes.Permission)
        except Missing:
            # No such account, unless it is the repo that has gone.
            self._api.get(self._root, shapes.Repo)
            return False
        return found.permission in ("write", "admin", "owner")

    def _pull(self, number: int) -> shapes.Pull:
        return self._api.get(f"{self._root}/pulls/{number}", shapes.Pull)

    def _reviews(self, number: int) -> list[shapes.Review]:
        found = self._api.every(f"{self._root}/pulls/{number}/reviews", shapes.Review)
        return [each for each in found if each.state in _VERDICTS]

    def _record(self, pull: shapes.Pull) -> PullRequest:
        state: PullState = (
            "open" if pull.state == "open" else "merged" if pull.merged_at else "closed"
        )
        source, target = (x.repo.full_name if x.repo else "" for x in (pull.head, pull.base))
        # Once the branch has gone, Gitea names it only in the label.
        branch = pull.head.label if pull.head.ref.startswith("refs/pull/") else pull.head.ref
        return PullRequest(
            number=pull.number,
            url=pull.html_url,
            state=state,
            title=pull.title,
            author=name_of(pull.user),
            draft=pull.draft,
            base=pull.base.ref,
            head=Head(branch or pull.head.ref, None if source == target else source or GONE),
            head_commit=pull.head.sha,
            conflicts=self._conflicts(pull) if state == "open" else None,
            # Before that, GitHub names a trial merge here.
            merge_commit=pull.merge_commit_sha if state == "merged" else None,
        )

    def _spelled(self, head: Head) -> str:
        return f"{(head.fork or self.repo.slug).partition('/')[0]}:{head.branch}"

    @abstractmethod
    def _open_pulls(self, head: Head, base: str) -> Iterable[shapes.Pull]:
        """At least the one between these branches."""

    @abstractmethod
    def _titled(self, title: str, draft: bool) -> Mapping[str, object]: ...

    @abstractmethod
    def _conflicts(self, pull: shapes.Pull) -> bool | None: ...

    @abstractmethod
    def _merge(self, number: int, head_commit: str, method: Method) -> None: ...


def fit(text: str, limit: int = _LONGEST_BODY) -> str:
    return printable(known.masked(text))[:limit]


def access(
    branch: str, rights: shapes.Rights, allowed: tuple[bool, bool, bool], parent: shapes.Repo | None
) -> Access:
    methods: tuple[Method, ...] = ("merge", "squash", "rebase")
    kept = tuple(compress(methods, allowed))
    return Access(branch, rights.push, kept, parent.full_name if parent else None)


def is_label(label: shapes.Label | None, name: str) -> bool:
    return label is not None and label.name.casefold() == name.casefold()


def summed(jobs: Iterable[tuple[CiState, Job]]) -> Ci:
    jobs = list(jobs)
    failed = tuple(job for state, job in jobs if state == "failed")
    running = sum(state == "pending" for state, _ in jobs)
    state: CiState = "failed" if failed else "pending" if running else "passed" if jobs else "none"
    return Ci(state, failed, running)
