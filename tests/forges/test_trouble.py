"""The rest of the contract: each way in which a forge fails is one clear error, for both kinds."""

import time
from types import SimpleNamespace

import pytest

from pdx.forges.errors import BadLogin, BadReply, Forbidden, RateLimited, Unreachable
from pdx.forges.records import Head
from tests.support.services import broken_site
from tests.support.services.broken_site import hangs, hangs_up, never_ends, says, trickles

pytestmark = pytest.mark.forge
PAGE = "<html><body><h1>Sign in\x1b[2J to the proxy</h1></body></html>"
NOON, AS_EPOCH = "Thu, 01 Jan 2026 12:00:00 GMT", 1_767_268_800
SPENT = {"Date": NOON, "X_RateLimit_Remaining": 0, "X_RateLimit_Reset": AS_EPOCH + 900}


@pytest.fixture
def broken(server, reach):
    """Gives a forge whose every request meets a fault."""
    hosted = server.repo()
    with broken_site.site() as stand_in:

        def broken(fault, **limits):
            if hosted.kind == "github":
                server.fault = fault
                return reach(hosted, **limits)
            stand_in.fault = fault
            return reach(hosted, site=stand_in.url, **limits)

        yield broken


def failure(kind, call, *args):
    with pytest.raises(kind) as caught:
        call(*args)
    return caught.value


def failures(forge, kind):
    """Of a read, a list, a poll and two writes."""
    calls = [forge.access, lambda: forge.reviews(1), lambda: forge.poll([1])]
    calls += [lambda: forge.comment(1, "Hi"), lambda: forge.open_pull(Head("a"), "main", "A", "")]
    found = [failure(kind, call) for call in calls]
    assert len({each.title for each in found}) == 1
    return found


def test_a_reply_that_is_not_json_or_has_the_wrong_shape(broken):
    for error in failures(broken(says(200, PAGE)), BadReply):
        assert "is not JSON" in error.message
        assert "Sign in" in error.message
        assert "\x1b" not in error.message
    for body in ([1], {"login": 7}, None):
        with pytest.raises(BadReply, match="wrong shape"):
            broken(says(200, body)).login()
    for text in ("", "[" * 100_000, '{"login": "a'):
        with pytest.raises((BadReply, Unreachable)):
            broken(says(200, text, Content_Type="application/json")).login()


def test_a_rate_limit_tells_when_it_ends_by_the_forges_clock(broken):
    limits = [
        (says(403, {"message": "API rate limit exceeded"}, **SPENT), 900),
        (says(429, PAGE, Retry_After=120), 120),
        (says(429, "", Date=NOON, Retry_After="Thu, 01 Jan 2026 12:05:00 GMT"), 300),
        (says(403, {"message": "You have exceeded a secondary rate limit."}), 60),
        (says(429, "", Retry_After="9" * 400), 3600),
    ]
    for fault, seconds in limits:
        before = time.time()
        error = failure(RateLimited, broken(fault).poll, [1])
        assert before + seconds <= error.until <= time.time() + seconds
    assert not failures(broken(limits[0][0]), RateLimited)[0].needs_person
    assert failures(broken(says(403, {"message": "No scope"})), Forbidden)[0].needs_person


def test_a_forge_that_hangs_or_is_down(broken):
    for fault in (hangs, trickles):
        with pytest.raises(Unreachable, match=r"limits\.forge_seconds"):
            broken(fault, forge_seconds=0.5).poll([1])
    for fault in (hangs_up, says(502, PAGE)):
        assert not failures(broken(fault), Unreachable)[0].needs_person
    with pytest.raises(Unreachable):
        broken(says(200, [], Content_Length=1000)).comments(1)


def test_a_reply_or_a_list_that_never_ends(broken):
    with pytest.raises(BadReply, match=r"limits\.forge_reply_bytes"):
        broken(never_ends, forge_reply_bytes=100_000).login()

    def one_more_page(request):
        comment = {"id": 1, "user": None, "body": request.path * 20, "html_url": ""}
        says(200, [comment], Link='<https://elsewhere.invalid/>; rel="next"')(request)

    with pytest.raises(BadReply, match=r"limits\.forge_reply_bytes"):
        broken(one_more_page, forge_reply_bytes=5000).comments(1)


def test_githubs_graphql_fails_with_a_status_of_200(github, reach):
    forge = reach(github.repo())
    for kind, error in (("RATE_LIMITED", RateLimited), ("FORBIDDEN", Forbidden), ("", Unreachable)):
        github.fault = says(200, {"errors": [{"type": kind, "message": "No."}]}, **SPENT)
        failure(error, forge.poll, [1])
    github.fault = says(200, {})
    failure(BadReply, forge.poll, [1])


def test_gh_is_not_logged_in_or_not_installed(github, reach, monkeypatch):
    forge = reach(github.repo())
    monkeypatch.delenv("GH_TOKEN")
    error = failure(BadLogin, forge.login)
    assert error.command == "gh auth login --hostname github.com"
    monkeypatch.setenv("PATH", "/nonexistent")
    assert "Install it" in failure(BadLogin, forge.login).message


def test_a_giteas_token_goes_to_no_other_site(gitea, reach):
    hosted = gitea.repo()
    with broken_site.site(says(200, {"login": "x"})) as other, broken_site.site() as front:
        front.fault = says(307, Location=f"{other.url}/api/v1/user")
        assert other.url in failure(BadReply, reach(hosted, site=front.url).login).message
        # Nor does one that is for another site of the same host.
        named = SimpleNamespace(kind="gitea", site=other.url, slug="a/b", admit=hosted.admit)
        assert "no token" in failure(BadLogin, reach(named).login).message
        assert other.seen == []
