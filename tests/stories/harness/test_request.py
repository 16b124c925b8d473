"""A person's request, carried by the very commands that the prompts give."""

import json
import re

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import say

pytestmark = pytest.mark.harness


def as_prompted(me, marker, **blanks):
    """Fill in and run the prompt's one shell block that holds `marker`."""
    blocks = re.findall(r"```sh\n(.*?)```", me.request.system, re.S)
    (block,) = [each for each in blocks if marker in each]
    command = re.sub(r"\b(SCOPE|TASK|TOKEN|TITLE)\b", lambda word: str(blanks[word[0]]), block)
    return json.loads((yield from me.sh(command)).splitlines()[0])["task"]


@pinned.ALSO_ON_THE_OLDEST
def test_a_typed_request_lands_and_pandora_reports_it_unasked(scripted, box):
    """The repo has no remote and no landing check, and its owner is on a branch of their own."""
    repo, title = scripted.repo, "Greet people"
    box.git(repo, "switch", "-c", "mine")

    @scripted.part
    def pandora(me):
        while "a greeting, please" not in me.request.news:
            yield say("Hello.")
        asked = yield from as_prompted(me, "--capability triage", SCOPE="global", TITLE=title)
        yield from as_prompted(me, "--gate-on", TASK=asked["id"], TITLE=title)
        yield from me.until_told()
        yield from me.inbox()
        yield from me.claim()
        chain = yield from me.sh(f"pithos graph inspect --task {asked['id']}")
        yield from me.finish()
        yield say("It is on main." if "Landed on main" in chain else chain)

    @scripted.part
    def toil(me):
        yield from me.claim()
        found = yield from me.pithos("scope", "upsert", "--kind", "repo", "--path", repo)
        yield from as_prompted(me, "--capability execute", SCOPE=found["scope"]["id"], TITLE=title)
        yield from as_prompted(me, "task complete", TASK=me.task["id"], TOKEN=me.task["token"])

    @scripted.part
    def war(me):
        yield from me.claim()
        yield from me.sh("echo hello > greeting.txt && git add greeting.txt && git commit -m Greet")
        yield from me.finish()

    scripted.open()
    scripted.type("-l", "Add a greeting, please")
    scripted.wait(lambda: "a greeting, please" in box.screen(), "the typed request")
    scripted.type("Enter")
    scripted.wait(lambda: "It is on main." in box.screen(), "Pandora's report")

    assert box.git(repo, "show", "main:greeting.txt") == "hello"
    assert box.git(repo, "branch", "--show-current") == "mine"
    assert box.alerts() == []
    assert scripted.events("approval.requested") == scripted.events("gate.denied") == []
