"""Takes the steps that `deciding` names.

A step that queues work stores its finding in the same transaction. One that speaks to the forge
does so first, in a way that can be repeated. So a kill at any point doubles and loses nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from pdx.config.load import Config
from pdx.domain.text import one_line
from pdx.forges import answering
from pdx.forges.errors import Behind, Missing, Refused
from pdx.forges.protocol import Forge
from pdx.forges.records import Review
from pdx.integrations.pull_requests import deciding, pacing, wording
from pdx.integrations.pull_requests.deciding import Standing, Step
from pdx.integrations.pull_requests.sightings import Sighting
from pdx.integrations.pull_requests.watched import Place
from pdx.store.db import Store
from pdx.store.graph import alerts, edges
from pdx.store.landing import findings, pull_requests
from pdx.store.landing.findings import Finding, Kind
from pdx.store.landing.pull_requests import PullRequest
from pdx.store.records import tasks
from pdx.store.supervision import pauses
from pdx.store.transaction import Tx
from pdx.workspace import trunk
from pdx.workspace.pulls import description, returning

log = structlog.get_logger(span="pull_requests")
_MOST_LOGS = 3
# Each reply is a notification for someone. A longer review gets only its one comment.
_MOST_THREADS = 10


class _Overtaken(Exception):
    """Hope or the person has acted since the step was decided. The next round decides afresh."""


@dataclass(frozen=True)
class Actor:
    store: Store
    config: Config
    forge: Forge
    place: Place
    # As it was when this round looked at the forge.
    pull: PullRequest
    seen: Sighting
    now: float
    # To merge is worth a request in this round.
    may_ask_to_merge: bool

    def act(self) -> bool:
        """Take every step that is due. Returns whether there was one."""
        has_acted = False
        try:
            while True:
                with self.store.read() as tx:
                    standing = self._standing(tx)
                step = deciding.next_step(standing) if standing.pull == self.pull else None
                if step is None:
                    return has_acted
                if step.verb == "merge":
                    return self._merge() or has_acted
                self._take(step, standing)
                log.info(step.verb, url=self.pull.url, finding=step.key)
                has_acted = True
        except _Overtaken:
            return True

    def _standing(self, tx: Tx) -> Standing:
        scope_id, settings = self.pull.scope_id, self.place.settings
        return Standing(
            pull_requests.get(tx, self.pull.id),
            findings.of(tx, self.pull.id),
            self.seen.requests,
            returning.is_busy(tx, scope_id),
            settings.mend,
            returning.rounds_left(tx, self.config, scope_id),
            settings.auto_merge,
            bool(settings.check),
            self.now - self.seen.head_since,
            self.seen.is_behind,
        )

    @contextmanager
    def _unchanged(self, standing: Standing) -> Iterator[Tx]:
        with self.store.write() as tx:
            if self._standing(tx) != standing:
                raise _Overtaken
            yield tx

    def _take(self, step: Step, standing: Standing) -> None:
        if step.verb == "record":
            self._record(step.key, standing)
            return
        finding = next(each for each in standing.findings if each.key == step.key)
        scope_id = self.pull.scope_id
        if step.verb == "answer":
            self._answer(finding)
        with self._unchanged(standing) as tx:
            if step.verb == "recheck":
                findings.move(tx, finding, "sent", returning.refresh(tx, self.config, scope_id).id)
            elif step.verb == "send":
                self._send(tx, finding)
            elif step.verb == "leave":
                self._leave(tx, finding)
            else:
                findings.move(tx, finding, "over")

    def _record(self, key: str, standing: Standing) -> None:
        pull, name = self.pull, f"pull request #{self.pull.number}"
        kind: Kind
        if review := next((r for r in standing.requests if deciding.review_key(r) == key), None):
            kind, title = "review", f"{review.author} asks for changes to {name}"
            evidence = wording.request(
                pull, review, self.forge.line_comments(pull.number, review.id)
            )
        elif key.startswith("ci:"):
            kind, title, evidence = "ci", f"CI failed on {name}", self._failed_ci(standing)
        elif key.startswith("conflict:"):
            kind, title = "conflict", f"The trunk conflicts with {name}"
            evidence = wording.conflict(pull)
        elif key.startswith("behind:"):
            kind, title, evidence = "behind", f"The trunk must be merged into {name}", ""
        else:
            kind, title, evidence = "push", f"Someone else has pushed to {name}", ""
        # Half, which leaves room for what the task says around it.
        evidence = wording.bounded(evidence, pull.url, self.config.rules.max_body_bytes // 2)
        with self._unchanged(standing) as tx:
            title = one_line(tx.mask.text(title), 200)
            findings.add(tx, Finding(pull.id, key, kind, title, pull.head_commit, tx.now, evidence))

    def _failed_ci(self, standing: Standing) -> str:
        ci = self.forge.ci(self.pull.head_commit)
        if ci.state != "failed":
            # It has been run again since.
            with self._unchanged(standing) as tx:
                pull_requests.note(tx, self.pull.id, ci=ci.state)
            raise _Overtaken
        logs = [(job, self.forge.log_end(job)) for job in ci.failed[:_MOST_LOGS]]
        return wording.failed_ci(self.pull, logs, ci.failed[_MOST_LOGS:])

    def _send(self, tx: Tx, finding: Finding) -> None:
        cause: returning.Cause = "review" if finding.kind == "review" else "ci"
        if task := returning.send_back(
            tx, self.config, self.pull.scope_id, cause, finding.evidence
        ):
            findings.move(tx, finding, "sent", task.id)
        elif finding.state == "waiting":
            raise _Overtaken
        else:
            self._leave(tx, finding)

    def _leave(self, tx: Tx, finding: Finding) -> None:
        """With no `mend` the person expects to be asked, and no alert wakes Pandora for it."""
        findings.move(tx, finding, "waiting")
        if mend := self.place.settings.mend:
            body, key = wording.unmended(self.pull, finding, mend), self.pull.unmended_key
            alerts.raise_alert(
                tx, "pull_request_unmended", finding.title, body, key=key, quotes=self.pull.scope_id
            )

    def _answer(self, finding: Finding) -> None:
        pull, forge = self.pull, self.forge
        with self.store.read() as tx:
            report = _report(tx, str(finding.task_id))
        if report is None:
            return
        review = self._review(finding)
        comments = forge.line_comments(pull.number, review.id) if review else []
        threads = {each.thread: each for each in reversed(comments)}
        for start in reversed(threads.values()) if len(threads) <= _MOST_THREADS else ():
            said = f"In answer to this review, {wording.outcome(pull, finding)}"
            with _unless_refused(pull):
                answering.reply_once(forge, pull.number, start, f"reply-{start.id}", said)
        with _unless_refused(pull):
            said = wording.answer(pull, finding, review, report)
            answering.comment_once(forge, pull.number, finding.key.replace(":", "-"), said)

    def _review(self, finding: Finding) -> Review | None:
        reviews = self.forge.reviews(self.pull.number)
        return next((each for each in reviews if deciding.review_key(each) == finding.key), None)

    def _merge(self) -> bool:
        pull, seen, forge = self.pull, self.seen, self.forge
        with self.store.read() as tx:
            is_paused = any(each.key == pauses.BOX for each in pauses.active(tx))
        if is_paused or not seen.is_settled or not self.may_ask_to_merge:
            return False
        if seen.base != trunk.name(self.place.directory, self.place.settings.trunk):
            return False
        if seen.looked_at != self.now and (ci := forge.ci(pull.head_commit).state) != pull.ci:
            with self.store.write() as tx:
                if pull_requests.get(tx, pull.id) == pull:
                    pull_requests.note(tx, pull.id, ci=ci)
            return True
        allowed, method = forge.access().methods, self.place.settings.method
        if allowed and method not in allowed:
            method = allowed[0]
        try:
            forge.merge(pull.number, pull.pushed_commit, method)
        except Refused as refusal:
            seen.refusals += 1
            pause = pacing.pause_after_refused_merge(
                self.place.settings.poll_seconds, seen.refusals
            )
            seen.merge_at = self.now + pause
            seen.is_behind = isinstance(refusal, Behind)
            log.info("not merged yet", url=pull.url, why=refusal.message)
            return seen.is_behind
        log.info("merge", url=pull.url, head=pull.pushed_commit)
        return True


def _report(tx: Tx, task_id: str) -> str | None:
    """What War said of her work. None if she never finished it."""
    task = tasks.get(tx, edges.canonical(tx, task_id))
    return description.report_of(tx, task) if task.status == "done" else None


@contextmanager
def _unless_refused(pull: PullRequest) -> Iterator[None]:
    """A thread that is locked or deleted must not hold up the pull request for ever."""
    try:
        yield
    except (Refused, Missing) as refusal:
        log.warning("could not answer", url=pull.url, why=refusal.message)
