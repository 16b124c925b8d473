from dataclasses import replace

import pytest

from pdx.forges.records import Review
from pdx.integrations.pull_requests.deciding import Standing, next_step, read_reviews
from pdx.store.landing.findings import Finding
from pdx.store.landing.pull_requests import PullRequest

PULL = PullRequest("w#1", "w", "task_land", 1, "url", "pdx/a", "ours", True, "ours", 0)


def review(id, verdict="changes_requested", author="ann", body=""):
    return Review(str(id), author, verdict, body, "ours", "url")


def found(key, state="new"):
    task = "task_mend" if state == "sent" else None
    return Finding(PULL.id, key, key.partition(":")[0], "", "ours", 0, "", state, task)


def step(*findings, **given):
    facts = {name: given.pop(name) for name in list(given) if hasattr(PULL, name)}
    usual = {"mend": 2, "rounds_left": 2, "has_check": True}
    taken = next_step(Standing(replace(PULL, **facts), findings, **usual | given))
    return taken and f"{taken.verb} {taken.key}".strip()


@pytest.mark.parametrize("ci", ["none", "pending", "passed"])
def test_nothing_is_done_about_a_pull_request_that_is_well(ci):
    assert step(ci=ci) is None


def test_failed_ci_goes_back_once_and_again_only_if_it_outlasts_the_mend():
    assert step(ci="failed") == "record ci:ours"
    assert step(found("ci:ours"), ci="failed") == "send ci:ours"
    assert step(found("ci:ours", "sent"), ci="failed", is_busy=True) is None
    assert step(found("ci:ours", "sent"), ci="failed") == "end ci:ours"
    assert step(found("ci:ours", "over"), ci="failed") == "record ci:ours"


def test_the_ci_of_a_head_that_is_being_replaced_counts_for_nothing():
    assert step(ci="failed", is_busy=True) is None


@pytest.mark.parametrize("change", [{"ci": "pending"}, {"ci": "failed", "head_commit": "new"}])
def test_an_item_goes_when_ci_runs_again_or_the_head_moves(change):
    assert step(found("ci:ours", "waiting"), rounds_left=0, **change) == "end ci:ours"


@pytest.mark.parametrize("mend", [0, 2])
def test_with_no_round_left_it_waits_on_the_person_until_there_is_one(mend):
    spent = {"ci": "failed", "mend": mend, "rounds_left": 0}
    assert step(found("ci:ours"), **spent) == "leave ci:ours"
    assert step(found("ci:ours", "waiting"), **spent) is None
    assert step(found("ci:ours", "waiting"), ci="failed") == "send ci:ours"


def test_each_review_has_its_own_turn_and_is_answered_before_the_next():
    both = {"requests": [review(1), review(2)]}
    sent, new = found("review:1", "sent"), found("review:2")
    assert step(sent, is_busy=True, **both) == "record review:2"
    assert step(sent, new, is_busy=True, **both) is None
    assert step(sent, new, **both) == "answer review:1"
    assert step(replace(sent, state="over"), new, **both) == "send review:2"


def test_a_review_that_was_answered_never_goes_back_again():
    answered = replace(found("review:1", "sent"), state="over")
    assert step(answered, requests=[review(1)]) is None


def test_a_review_that_is_withdrawn_is_dropped_unless_war_has_it():
    assert step(found("review:1", "waiting")) == "end review:1"
    assert step(found("review:1", "sent")) == "answer review:1"


def test_a_conflict_goes_to_hope_once_for_each_head():
    assert step(conflicts=True, ci="failed") == "record conflict:ours"
    assert step(found("conflict:ours"), conflicts=True) == "recheck conflict:ours"
    assert step(found("conflict:ours", "sent"), conflicts=True) is None
    assert step(found("conflict:ours", "sent")) == "end conflict:ours"


def test_a_conflict_waits_on_the_person_with_no_mend_or_after_the_one_alert():
    conflict, stopped = found("conflict:ours"), found("ci:ours", "waiting")
    assert step(conflict, conflicts=True, mend=0, rounds_left=0) == "leave conflict:ours"
    spent = {"conflicts": True, "ci": "failed", "rounds_left": 0}
    assert step(stopped, conflict, **spent) == "leave conflict:ours"


def test_only_auto_merge_has_hope_check_what_somebody_else_pushed():
    theirs = {"head_commit": "theirs", "ci": "passed"}
    assert step(**theirs) is None
    assert step(auto_merge=True, **theirs) == "record push:theirs"
    assert step(found("push:theirs"), auto_merge=True, **theirs) == "recheck push:theirs"
    assert step(found("push:theirs", "sent"), auto_merge=True, **theirs) is None


@pytest.mark.parametrize(
    ("change", "merges"),
    [
        ({}, True),
        ({"auto_merge": False}, False),
        ({"ci": "pending"}, False),
        ({"ci": "none"}, False),
        ({"ci": "none", "review": "approved"}, False),
        ({"ci": "none", "head_seconds": 600}, False),
        ({"ci": "none", "head_seconds": 600, "review": "approved"}, True),
        ({"draft": True}, False),
        ({"conflicts": True}, False),
        ({"review": "changes_requested"}, False),
        ({"is_busy": True}, False),
        ({"head_commit": "theirs"}, False),
        ({"checked": False}, False),
        ({"checked": False, "has_check": False}, True),
    ],
)
def test_what_is_merged(change, merges):
    assert (step(**{"auto_merge": True, "ci": "passed"} | change) == "merge") == merges


@pytest.mark.parametrize(
    ("reviews", "state", "asking"),
    [
        ([], "none", ""),
        ([review(1, "approved")], "approved", ""),
        ([review(1), review(2)], "changes_requested", "12"),
        ([review(1), review(2, "commented")], "changes_requested", "1"),
        ([review(1), review(2, "approved")], "approved", ""),
        ([review(1), review(2, "approved", "bob")], "changes_requested", "1"),
        ([review(1), review(2, "dismissed")], "none", ""),
        ([review(1, "commented", body="/mend the total")], "none", "1"),
        ([review(1, "commented", body="/mendacious")], "none", ""),
        ([review(1, author="stranger")], "none", ""),
        ([review(1, "approved", "stranger")], "none", ""),
        ([review(1, "commented", "stranger", "/mend")], "none", ""),
    ],
)
def test_whose_reviews_count(reviews, state, asking):
    verdict, requests = read_reviews(reviews, {"ann", "bob"})
    assert (verdict, "".join(each.id for each in requests)) == (state, asking)
