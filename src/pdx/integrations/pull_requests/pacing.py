"""How often the forge is asked. Every span is a multiple of `poll_seconds`, here `beat`."""

from collections.abc import Mapping

from pdx.domain.launches import backoff

# With the usual beat of 30 s, this is 720 requests an hour for all the repos of one site.
_QUIET_REQUESTS_A_BEAT = 6
_MOST_PAID_AT_ONCE = 4 * _QUIET_REQUESTS_A_BEAT
# After this many rounds with no news, rounds are two beats apart.
_QUIET_ROUNDS = 10
_LOOKS_A_ROUND = 4
_SLOWEST_LOOK, _SLOWEST_RETRY, _SLOWEST_MERGE = 20, 10, 120
# GitHub's limits last an hour. A reply that names a later moment is not believed.
LONGEST_LIMIT_SECONDS = 3700


def pause(beat: float, quiet_rounds: int, requests: int, repos_on_site: int) -> tuple[float, int]:
    """After a round, and how many of its requests are left for later pauses to make up for.

    One with news is followed promptly. One costly round, as after a restart, is spread over many
    pauses, so that the box is never blind for long.
    """
    if not quiet_rounds:
        return beat, 0
    paid = min(requests, _MOST_PAID_AT_ONCE)
    cost = paid * repos_on_site / _QUIET_REQUESTS_A_BEAT
    return beat * max(cost, 2 if quiet_rounds >= _QUIET_ROUNDS else 1), requests - paid


def pause_after_failure(beat: float, failures: int, limited_for: float = 0) -> float:
    usual = backoff(beat, failures, _SLOWEST_RETRY * beat)
    return max(usual, min(limited_for, LONGEST_LIMIT_SECONDS))


def pause_after_refused_merge(beat: float, refusals: int) -> float:
    return backoff(beat, refusals, _SLOWEST_MERGE * beat)


def to_look_at(beat: float, ages: Mapping[int, tuple[float, float]]) -> list[int]:
    """Which pull requests are worth a request of their own in this round.

    Each comes with the seconds since it last changed, and since the last look. The longer one
    has been still, the less often it is looked at.
    """

    def lateness(number: int) -> float:
        still, unseen = ages[number]
        return unseen / min(max(still / 4, beat), _SLOWEST_LOOK * beat)

    due = sorted((each for each in ages if lateness(each) >= 1), key=lateness, reverse=True)
    return due[:_LOOKS_A_ROUND]
