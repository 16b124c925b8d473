"""One round for one repo: ask the forge what is new, store that, and act on it."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from pdx.config.load import Config
from pdx.domain.errors import PdxError
from pdx.forges.errors import BadReply, ForgeError, RateLimited, Unreachable
from pdx.forges.protocol import Forge
from pdx.forges.records import Glance
from pdx.intake import issues
from pdx.integrations.pull_requests import pacing, sightings, wording
from pdx.integrations.pull_requests.acting import Actor
from pdx.integrations.pull_requests.sightings import Sighting
from pdx.integrations.pull_requests.watched import Place, Watched
from pdx.store.db import Store
from pdx.store.graph import alerts
from pdx.store.landing import findings, pull_requests
from pdx.store.landing.pull_requests import PullRequest
from pdx.store.records import tasks, worktrees
from pdx.workspace.land_tasks import title_of
from pdx.workspace.pulls import merged

# A closed pull request is looked at for this long, in case it is opened again.
_CLOSED_SECONDS = 30 * 86400
_ISSUE_BEATS = 2


@dataclass
class Memory:
    sightings: dict[str, Sighting] = field(default_factory=dict)
    issues_at: float = -math.inf
    # When a merge that had been refused was last asked for again.
    retried_at: float = -math.inf
    passed_over: issues.PassedOver = field(default_factory=dict)


@dataclass(frozen=True)
class Round:
    store: Store
    config: Config
    forge: Forge
    watched: Watched
    memory: Memory
    # By a clock that only goes forward.
    now: float

    def run(self) -> bool:
        """Returns whether there was news. Trouble with one pull request holds up no other."""
        has_news, troubles = False, list[ForgeError]()
        for pull, place, glance in self._poll():
            try:
                has_news |= self._follow(pull, place, glance)
            except RateLimited:
                raise
            except (PdxError, OSError) as error:
                troubles.append(_as_trouble(error, f"follow {pull.url}"))
                # So that the next round tries it again, and its item does not come and go.
                self.memory.sightings[pull.id].looked_at = -math.inf
                if isinstance(error, Unreachable):
                    break
        self._take_issues()
        if troubles:
            raise troubles[0]
        return has_news

    def _poll(self) -> list[tuple[PullRequest, Place, Glance | None]]:
        now, pulls, before = self.now, self.watched.pulls, self.memory.sightings
        seen = {each.id: before.get(each.id) or Sighting(now, -math.inf) for each, _ in pulls}
        self.memory.sightings = seen
        ages = {
            each.number: (now - seen[each.id].changed_at, now - seen[each.id].looked_at)
            for each, _ in pulls
        }
        due = pacing.to_look_at(self.watched.beat, ages)
        asked = [
            (each, place)
            for each, place in pulls
            if each.state != "closed" or each.given_up or each.number in due
        ]
        # One that was refused only just now is the likeliest to be merged.
        asked.sort(key=lambda each: seen[each[0].id].refusals)
        glances = self.forge.poll({each.number for each, _ in asked}, due) if asked else {}
        return [(each, place, glances.get(each.number)) for each, place in asked]

    def _follow(self, pull: PullRequest, place: Place, glance: Glance | None) -> bool:
        seen = self.memory.sightings[pull.id]
        # The remote may have been pointed at another repo, where the number is somebody else's.
        if glance and glance.pull.url != pull.url and glance.pull.head.branch != pull.branch:
            glance = None
        if pull.state == "merged":
            # The repo may have gone since, and then there is nothing left to do.
            with suppress(PdxError, OSError):
                merged.follow_up(self.store, self.config, pull.id)
            return self._finish(pull)
        if glance and glance.pull.state == "merged":
            return self._merged(pull, glance, seen)
        is_open = glance is not None and glance.pull.state == "open"
        if pull.given_up:
            return self._give_up(pull, is_open)
        if not glance or not is_open:
            seen.looked_at = self.now
            return self._closed(pull)
        if sightings.lags(place.directory, pull, glance, seen, self.now):
            return True
        facts = sightings.facts(self.forge, pull, glance, seen, self.now)
        if any(getattr(pull, name) != value for name, value in facts.items()):
            seen.note_change(self.now)
            with self.store.write() as tx:
                if pull_requests.get(tx, pull.id) != pull:
                    return True
                pull = pull_requests.note(tx, pull.id, **facts)
                alerts.settle(tx, pull.closed_key, "it is open again")
        return self._act(pull, place, glance, seen) or seen.changed_at == self.now

    def _act(self, pull: PullRequest, place: Place, glance: Glance, seen: Sighting) -> bool:
        """Many may wait for an approval at once, so a round tries only one refused merge again."""
        now, refusals = self.now, seen.refusals
        is_its_turn = not refusals or (now >= seen.merge_at and self.memory.retried_at != now)
        may_ask = is_its_turn and not glance.needs_approval
        actor = Actor(self.store, self.config, self.forge, place, pull, seen, now, may_ask)
        has_acted = actor.act()
        if 0 < refusals < seen.refusals:
            self.memory.retried_at = now
        return has_acted

    def _merged(self, pull: PullRequest, glance: Glance, seen: Sighting) -> bool:
        commit, head = glance.pull.merge_commit, glance.pull.head_commit
        if not merged.record(self.store, self.config, pull.scope_id, commit, head):
            seen.lags_since = seen.lags_since or self.now
            if self.now - seen.lags_since < sightings.LAG_SECONDS:
                return True
            raise BadReply(
                f"{pull.url} is merged, but the trunk that git fetches does not have it",
                "See that `git fetch` works in the repo, and that it was merged into the trunk. "
                f"If it was not, stop following it with: pdx task drop {pull.task_id}",
                "pdx resume",
            )
        return self._finish(pull)

    def _finish(self, pull: PullRequest) -> bool:
        with self.store.write() as tx:
            pull_requests.note(tx, pull.id, state="merged", conflicts=False)
            for each in findings.of(tx, pull.id):
                findings.move(tx, each, "over")
            pull_requests.stop_following(tx, pull.id, "it was merged")
        return True

    def _give_up(self, pull: PullRequest, is_open: bool) -> bool:
        if is_open:
            self.forge.close(pull.number)
        with self.store.write() as tx:
            pull_requests.note(tx, pull.id, state="closed", ended_at=pull.ended_at or tx.now)
            pull_requests.stop_following(tx, pull.id, "its work was dropped")
        return True

    def _closed(self, pull: PullRequest) -> bool:
        if pull.state == "closed":
            with self.store.read() as tx:
                kept = worktrees.get(tx, pull.scope_id)
                is_recent = tx.now - (pull.ended_at or 0) < _CLOSED_SECONDS
            if is_recent and not (kept and kept.state == "removed"):
                return False
        with self.store.write() as tx:
            if pull_requests.get(tx, pull.id) != pull:
                return True
            if pull.state == "closed":
                pull_requests.stop_following(tx, pull.id, "the box no longer follows it")
                return True
            pull_requests.note(tx, pull.id, state="closed", ended_at=tx.now)
            alerts.settle(tx, pull.unmended_key, "it was closed")
            work = title_of(tasks.get(tx, pull.task_id))
            title = f"Pull request #{pull.number} was closed unmerged: {work}"
            body = wording.closed(pull)
            alerts.raise_alert(
                tx, "pull_request_closed", title, body, key=pull.closed_key, quotes=pull.scope_id
            )
        return True

    def _take_issues(self) -> None:
        if self.now - self.memory.issues_at < _ISSUE_BEATS * self.watched.beat:
            return
        for place in self.watched.labels.values():
            try:
                where = (place.directory, place.settings, self.forge)
                issues.take_in(self.store, self.config, *where, self.memory.passed_over)
            except (PdxError, OSError) as error:
                raise _as_trouble(error, f"take issues from {self.forge.repo.url}") from None
        self.memory.issues_at = self.now


def _as_trouble(error: PdxError | OSError, what: str) -> ForgeError:
    if isinstance(error, ForgeError):
        return error
    return BadReply(f"The box cannot {what}", str(error), "pdx resume")
