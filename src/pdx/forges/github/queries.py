"""What is asked in GraphQL: one query shows many pull requests, for one point of the rate limit."""

from collections.abc import Iterable
from typing import TypeVar

from pdx.domain.text import one_line
from pdx.forges import rest, transport
from pdx.forges.api import Api
from pdx.forges.github import shapes
from pdx.forges.records import CiState, ForgeRepo, Glance, Head, PullRequest, PullState
from pdx.forges.shapes import name_of

T = TypeVar("T")
_GLANCE = """
fragment glance on PullRequest {
  number url state title author { login } draft: isDraft
  base: baseRefName branch: headRefName head: headRefOid
  is_from_fork: isCrossRepository source: headRepository { full_name: nameWithOwner }
  mergeable merged_as: mergeCommit { oid } updated: updatedAt decision: reviewDecision
  reviews(states: [APPROVED, CHANGES_REQUESTED, COMMENTED]) { total: totalCount }
  comments { total: totalCount }
  commits(last: 1) { nodes { commit { oid rollup: statusCheckRollup { state } } } }
}"""
_REVIEWER = """
query($owner: String!, $name: String!, $number: Int!, $login: String!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviews(author: $login, last: 1) { nodes { may_push: authorCanPushToRepository } }
  } }
}"""
_STATES: dict[str, PullState] = {"OPEN": "open", "MERGED": "merged"}
_CI: dict[str, CiState] = {"SUCCESS": "passed", "FAILURE": "failed", "ERROR": "failed"}


def glances(api: Api, repo: ForgeRepo, numbers: Iterable[int]) -> list[Glance]:
    each = " ".join(f"p{n:d}: pullRequest(number: {n:d}) {{ ...glance }}" for n in numbers)
    query = (
        "query($owner: String!, $name: String!) "
        f"{{ repository(owner: $owner, name: $name) {{ {each} }} }}{_GLANCE}"
    )
    data = _ask(api, repo, query, shapes.Polled).data
    if data is None or data.repository is None:
        raise api.missing("It knows no such repo.")
    return [_glance(pull) for pull in data.repository.values() if pull]


def reviewer_may_push(api: Api, repo: ForgeRepo, number: int, login: str) -> bool:
    data = _ask(api, repo, _REVIEWER, shapes.Asked, number=number, login=login).data
    return any(each.may_push for pull in data.repository.values() for each in pull.reviews.nodes)


def _ask(api: Api, repo: ForgeRepo, query: str, shape: type[T], **variables: object) -> T:
    owner, name = repo.slug.split("/")
    fields = {"query": query, "variables": {"owner": owner, "name": name, **variables}}
    reply = api.send("POST", "graphql", fields)
    # It fails with a status of 200.
    for fault in api.read(reply, shapes.Faults).errors:
        said = f"It said: {one_line(fault.message, 300)}"
        if fault.type.startswith("RATE_LIMIT"):
            raise api.rate_limited(reply)
        if fault.type in ("FORBIDDEN", "INSUFFICIENT_SCOPES"):
            raise api.forbidden(said)
        if fault.type != "NOT_FOUND":
            raise transport.unreachable(repo.site, said)
    return api.read(reply, shape)


def _glance(pull: shapes.Pull) -> Glance:
    state = _STATES.get(pull.state, "closed")
    fork = (pull.source.full_name if pull.source else rest.GONE) if pull.is_from_fork else None
    is_known = state == "open" and pull.mergeable != "UNKNOWN"
    record = PullRequest(
        number=pull.number,
        url=pull.url,
        state=state,
        title=pull.title,
        author=name_of(pull.author),
        draft=pull.draft,
        base=pull.base,
        head=Head(pull.branch, fork),
        head_commit=pull.head,
        conflicts=pull.mergeable == "CONFLICTING" if is_known else None,
        merge_commit=pull.merged_as.oid if pull.merged_as else None,
    )
    # Just after a push, the last commit may still be the one before.
    heads = (each.commit for each in pull.commits.nodes if each.commit.oid == pull.head)
    rollup = next((each.rollup for each in heads), None)
    reviews = pull.reviews.total if pull.reviews else 0
    stamp = f"{pull.updated} {pull.head} {pull.comments.total} {reviews} {pull.decision}"
    ci = _CI.get(rollup.state, "pending") if rollup else "none"
    return Glance(record, ci, stamp, needs_approval=pull.decision == "REVIEW_REQUIRED")
