import pytest

from pdx.integrations.pull_requests import pacing

BEAT, HOUR = 30, 3600


@pytest.mark.parametrize(("repos", "pulls"), [(1, 50), (5, 10), (50, 1), (1, 500)])
def test_a_quiet_site_is_asked_under_a_fifth_of_githubs_limit(repos, pulls):
    """As on Gitea, where each look is a request, and so is each 50 of the listing."""
    looked, now, quiet, total = dict.fromkeys(range(pulls), 0.0), 0.0, 0, 0
    # After a restart, each one's reviews are read and its merge is asked for.
    unpaid, longest = 5 * pulls, 0.0
    while now < 3 * HOUR:
        due = pacing.to_look_at(BEAT, {each: (now, now - at) for each, at in looked.items()})
        looked |= dict.fromkeys(due, now)
        requests, quiet = pulls // 50 + 2 + len(due), quiet + 1
        pause, unpaid = pacing.pause(BEAT, quiet, requests + unpaid, repos)
        total += requests * repos
        now, longest = now + pause, max(longest, pause)
    assert (total + (5 * pulls - unpaid) * repos) * HOUR / now < 1000
    assert longest <= 4 * BEAT * repos
    if pulls <= 50:
        assert now - min(looked.values()) < HOUR / 2


def test_a_fresh_push_is_looked_at_before_those_that_have_long_been_still():
    ages = dict.fromkeys(range(50), (HOUR * 9, 700)) | {50: (60, 60), 51: (HOUR, 60)}
    due = pacing.to_look_at(BEAT, ages)
    assert (due[0], len(due), 51 in due) == (50, 4, False)


def test_failures_back_off_and_a_rate_limit_is_waited_out():
    pauses = [pacing.pause_after_failure(BEAT, count) for count in (1, 2, 3, 99)]
    assert pauses == [30, 60, 120, 300]
    assert pacing.pause_after_failure(BEAT, 1, limited_for=1800) == 1800
    assert pacing.pause_after_failure(BEAT, 1, limited_for=1e9) < 2 * HOUR
