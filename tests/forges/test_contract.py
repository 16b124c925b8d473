"""What both kinds of forge must do: a real Gitea, and the real gh against a scripted GitHub."""

import pytest

from pdx.forges import answering
from pdx.forges.errors import BadLogin, HeadMoved, Missing, NotMergeable, Refused
from pdx.forges.records import Ci, Head
from tests.support.waiting import wait_until

pytestmark = pytest.mark.forge
ODD = '@file $(id) `id` "q" {owner} :repo 日本語 &a=b\n\n--flag'


def offer(hosted, forge, branch="pdx/fix", files=None, **options):
    hosted.push_commit(branch, files or {"a.txt": "one\ntwo\nthree\n"})
    return forge.open_pull(Head(branch), "main", "Fix it", "Why.", **options)


def merged(forge, pull, method):
    """A forge takes a moment to work out that a pull request can be merged."""

    def attempt():
        try:
            forge.merge(pull.number, pull.head_commit, method)
        except NotMergeable:
            return False
        return True

    wait_until(attempt)
    return forge.pull(pull.number)


def test_a_pull_request_from_its_opening_to_its_merge(server, reach):
    hosted = server.repo()
    forge = reach(hosted)
    assert not forge.is_protected("main")
    hosted.protect()
    assert forge.is_protected("main")
    assert forge.login() == hosted.box.login
    access = forge.access()
    assert (access.default_branch, access.may_push, access.parent) == ("main", True, None)
    assert "squash" in access.methods

    issue, head = hosted.issue("Broken"), Head("pdx/fix#1")
    first = hosted.push_commit(head.branch, {"a.txt": "one\n"})
    assert forge.find_pull(head, "main") is None
    pull = forge.open_pull(head, "main", "Fix $it 日本語", ODD)
    number = pull.number
    assert (pull.state, pull.title, pull.draft) == ("open", "Fix $it 日本語", False)
    assert (pull.head, pull.head_commit, pull.base) == (head, first, "main")
    assert (pull.author, pull.merge_commit) == (hosted.box.login, None)
    assert pull.url.startswith(hosted.url)
    assert forge.open_pull(head, "main", "Again", "").number == number
    assert len(hosted.pulls()) == 1
    assert forge.description(number) == ODD
    forge.describe(number, f"Closes #{issue}")

    def glance():
        return forge.poll([number], [number])[number]

    assert (forge.ci(first), glance().ci) == (Ci("none"), "none")
    hosted.status(first, "pending")
    assert (forge.ci(first), glance().ci) == (Ci("pending", (), 1), "pending")
    hosted.status(first, "failure", "lint", description="2 errors")
    ci = forge.ci(first)
    assert (ci.state, ci.running, glance().ci) == ("failed", 1, "failed")
    assert [(job.name, job.summary) for job in ci.failed] == [("lint", "2 errors")]
    assert forge.log_end(ci.failed[0]) == ""
    with pytest.raises(NotMergeable):
        forge.merge(number, first, "squash")

    before = glance().stamp
    assert glance().stamp == before
    second = hosted.push_commit(head.branch, {"a.txt": "two\n"})
    wait_until(lambda: glance().pull.head_commit == second)
    assert (glance().stamp != before, glance().ci) == (True, "none")
    hosted.status(second, "failure")
    hosted.status(second, "success")
    assert (forge.ci(second), glance().ci) == (Ci("passed"), "passed")
    with pytest.raises(NotMergeable):
        forge.merge(number, second, "squash")

    hosted.review(number, "APPROVED")
    with pytest.raises(HeadMoved):
        forge.merge(number, first, "squash")
    done = merged(forge, forge.pull(number), "squash")
    assert (done.state, done.merge_commit, done.head) == ("merged", hosted.tip(), head)
    assert glance().pull == done
    wait_until(lambda: not hosted.is_open(issue))
    # As after an answer that was lost.
    forge.merge(number, second, "squash")
    forge.close(number)
    assert forge.pull(number) == done


def test_an_admins_token_merges_nothing_past_the_rules(server, reach):
    hosted = server.repo(protected=True)
    forge = reach(hosted, hosted.owner.token)
    pull = offer(hosted, forge)
    wait_until(lambda: forge.pull(pull.number).conflicts is False)
    with pytest.raises(NotMergeable):
        forge.merge(pull.number, pull.head_commit, "merge")
    assert forge.pull(pull.number).state == "open"


def test_drafts_conflicts_and_closed_pull_requests(server, reach):
    hosted = server.repo()
    forge = reach(hosted)
    draft = offer(hosted, forge, "draft", draft=True)
    assert draft.draft
    assert not forge.pull(draft.number).conflicts
    with pytest.raises(NotMergeable):
        forge.merge(draft.number, draft.head_commit, "merge")
    clashing = offer(hosted, forge, "clash", {"b.txt": "mine\n"})
    wait_until(lambda: forge.pull(clashing.number).conflicts is False)
    hosted.push_commit("main", {"b.txt": "theirs\n"})
    wait_until(lambda: forge.poll([clashing.number])[clashing.number].pull.conflicts)
    with pytest.raises(NotMergeable):
        forge.merge(clashing.number, clashing.head_commit, "merge")

    forge.close(clashing.number)
    polled = forge.poll([draft.number, clashing.number, 999])
    states = {number: each.pull.state for number, each in polled.items()}
    assert states == {draft.number: "open", clashing.number: "closed"}
    assert forge.find_pull(Head("clash"), "main") is None
    assert forge.open_pull(Head("clash"), "main", "Anew", "").number > clashing.number
    with pytest.raises((Refused, Missing)):
        forge.open_pull(Head("never-pushed"), "main", "Nothing", "")


def test_a_pull_request_from_a_fork_by_a_box_that_may_only_read(server, reach):
    hosted = server.repo(protected=True)
    hosted.remove_writer(hosted.box)
    fork = hosted.fork()
    assert reach(fork).access().parent == hosted.slug
    forge = reach(hosted)
    assert not forge.access().may_push
    assert forge.is_protected("main")
    hosted.push_commit("fix", {"a.txt": "the team's\n"})
    theirs = reach(hosted, hosted.reviewer.token).open_pull(Head("fix"), "main", "Same name", "")
    forge, head = reach(hosted), Head("fix", fork.slug)
    commit = fork.push_commit("fix", {"a.txt": "ours\n"})
    assert forge.find_pull(head, "main") is None
    pull = forge.open_pull(head, "main", "From a fork", "")
    assert (pull.head, pull.head_commit) == (head, commit)
    assert forge.open_pull(head, "main", "Again", "").number == pull.number != theirs.number
    assert forge.poll([pull.number])[pull.number].pull.head == head
    for person in (hosted.reviewer, hosted.stranger):
        hosted.review(pull.number, "REQUEST_CHANGES", "No.", by=person)
        assert forge.may_write(person.login, pull.number) == (person == hosted.reviewer)


def test_who_may_write(server, reach):
    hosted = server.repo()
    for token in (hosted.box.token, hosted.owner.token):
        forge = reach(hosted, token)
        asked = ("owner", "reviewer", "box", "stranger", "nobody", "a[bot]", "")
        assert [each for each in asked if forge.may_write(each)] == ["owner", "reviewer", "box"]
    hosted.remove_writer(hosted.reviewer)
    assert not forge.may_write("reviewer")


def test_a_review_with_120_comments_arrives_whole_and_is_answered_once(server, reach):
    hosted = server.repo()
    forge = reach(hosted)
    pull = offer(hosted, forge, files={"src/a b.py": "".join(f"{n}\n" for n in range(130))})
    number, before = pull.number, forge.poll([pull.number])[pull.number].stamp
    asked = [("src/a b.py", line, f"Line {line}: {ODD}") for line in range(1, 121)]
    hosted.review(number, "REQUEST_CHANGES", "Many things.", asked)
    assert forge.poll([number])[number].stamp != before
    hosted.review(number, "COMMENT", "Hm.", [("src/a b.py", 125, "Mine")], by=hosted.stranger)
    review, other = forge.reviews(number)
    assert (review.author, review.verdict) == ("reviewer", "changes_requested")
    assert (review.body, review.commit) == ("Many things.", pull.head_commit)
    assert (other.author, other.verdict) == ("stranger", "commented")
    comments = forge.line_comments(number, review.id)
    assert [(each.path, each.line, each.body) for each in comments] == asked

    hosted.comment(number, answering.marked("fixed", "Forged."), by=hosted.stranger)
    for _ in range(2):
        answering.reply_once(forge, number, comments[4], "fixed", "Done.")
        answering.comment_once(forge, number, "fixed", ODD)
    question, answer = forge.thread(number, comments[4])
    assert (question, answer.author, answer.line) == (comments[4], "box", 5)
    assert [answering.is_own(each.body) for each in (question, answer)] == [False, True]
    assert [each.author for each in forge.comments(number)] == ["stranger", "box"]
    assert hosted.comments(number)[1].endswith(ODD)

    hosted.dismiss(number, hosted.review(number, "REQUEST_CHANGES", "One more."))
    verdicts = [each.verdict for each in forge.reviews(number) if each.author == "reviewer"]
    assert verdicts == ["changes_requested", "dismissed"]


def test_labelled_issues_and_who_labelled_them(server, reach):
    hosted = server.repo()
    forge = reach(hosted)
    plain = hosted.issue("No label")
    assert forge.labelled_issues("for pdx") == []
    wanted = hosted.issue("Do it", ODD, "for pdx")
    hosted.label(wanted, "bug", by=hosted.owner)
    hosted.close(hosted.issue("Old", label="for pdx"))
    hosted.label(offer(hosted, forge).number, "for pdx")
    [issue] = forge.labelled_issues("for pdx")
    assert (issue.number, issue.title, issue.body, issue.author) == (
        wanted,
        "Do it",
        ODD,
        "stranger",
    )
    assert issue.url == f"{hosted.url}/issues/{wanted}"
    assert [forge.labeller(each, "for pdx") for each in (wanted, plain)] == ["reviewer", None]
    hosted.unlabel(wanted, "for pdx")
    assert (forge.labelled_issues("for pdx"), forge.labeller(wanted, "for pdx")) == ([], None)
    hosted.label(wanted, "for pdx", by=hosted.owner)
    assert forge.labeller(wanted, "for pdx") == "owner"


def test_every_list_arrives_whole(server, reach, monkeypatch):
    hosted = server.repo()
    # Pages of two need few things to fill them.
    kind = type(reach(hosted))
    monkeypatch.setattr(kind, "page_size", dict.fromkeys(kind.page_size, 2))
    forge, five = reach(hosted), range(5)
    pulls = [offer(hosted, forge, f"b{n}") for n in five]
    issues = [hosted.issue(f"Issue {n}", label="pdx") for n in five]
    number, commit = pulls[0].number, pulls[0].head_commit
    for n in five:
        hosted.status(commit, "failure", f"job {n}")
        hosted.review(number, "COMMENT", f"Review {n}")
        hosted.comment(number, f"Comment {n}")
        hosted.label(issues[0], f"label {n}", by=hosted.owner if n == 4 else None)
    assert sorted(job.name for job in forge.ci(commit).failed) == [f"job {n}" for n in five]
    assert [each.body for each in forge.reviews(number)] == [f"Review {n}" for n in five]
    assert [each.body for each in forge.comments(number)] == [f"Comment {n}" for n in five]
    assert [each.number for each in forge.labelled_issues("pdx")] == issues
    assert forge.labeller(issues[0], "label 4") == "owner"
    assert forge.find_pull(Head("b0"), "main").number == number
    numbers = {each.number for each in pulls}
    assert set(forge.poll(numbers)) == numbers

    monkeypatch.setattr(kind, "page_size", dict.fromkeys(kind.page_size, 50))
    forge = reach(hosted)
    assert (set(forge.poll(numbers)), forge.requests) == (numbers, 1)


def test_a_wrong_token_and_a_missing_repo(server, reach):
    hosted, token = server.repo(), "a-wrong-token-0123456789"
    forge = reach(hosted, token)
    for call in (forge.login, lambda: forge.poll([1]), lambda: forge.comment(1, "Hello")):
        with pytest.raises(BadLogin) as caught:
            call()
        assert hosted.site in caught.value.title
        assert token not in caught.value.message
    forge = reach(hosted, slug="owner/gone")
    calls = [forge.access, lambda: forge.poll([1]), lambda: forge.poll([1, 2, 3])]
    for call in (*calls, lambda: forge.labelled_issues("pdx"), lambda: forge.may_write("owner")):
        with pytest.raises(Missing, match="owner/gone was not found"):
            call()
