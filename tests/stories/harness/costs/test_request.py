"""A person's request, carried by the very commands that the prompts give."""

import re
from dataclasses import replace

import psutil
import pytest

from tests.support.harness import pinned
from tests.support.harness.model import say, shell

pytestmark = pytest.mark.harness


def as_prompted(me, marker, **blanks):
    """The prompt's one shell block that holds `marker`, filled in."""
    blocks = re.findall(r"```sh\n(.*?)```", me.request.system, re.S)
    (block,) = [each for each in blocks if marker in each]
    return re.sub(rf"\b({'|'.join(blanks)})\b", lambda word: str(blanks[word[0]]), block)


def commits_a_greeting(me):
    yield from me.sh(f"echo hello > {me.task['id']}.txt")
    yield shell(as_prompted(me, "git commit", FILES=".", SUBJECT="Greet"))


@pinned.ALSO_ON_THE_OLDEST
def test_a_small_request_lands_and_code_tells_of_it(scripted, box):
    """The repo has no remote and no landing check, and its owner is on a branch of their own."""
    repo = scripted.repo
    box.git(repo, "switch", "-c", "mine")
    scripted.configure()
    scripted.open()
    assert scripted.model.requests == []

    @scripted.part
    def pandora(me):
        yield from me.sh(as_prompted(me, "recipe run quick", DIR=repo))
        yield say("Queued.")
        yield say("It is on main.")

    scripted.parts["war"] = commits_a_greeting
    scripted.ask("Add a greeting, please")
    status = ("show-options", "-v", "-t", "=pdx--pandora:", "@pdx_status")
    scripted.wait(lambda: "1 landed" in box.tmux(*status, check=False), "the status line")

    (hers,), (war,) = scripted.cast("pandora"), scripted.cast("war")
    scripted.wait_for_exit(war)
    assert (len(hers.requests), len(war.requests)) == (2, 2)
    assert scripted.usage(war).cost_usd == pytest.approx(2 * scripted.price)
    tasks = box.sql("SELECT capability, status FROM tasks ORDER BY seq")
    assert [tuple(each.values()) for each in tasks] == [("execute", "done"), ("land", "done")]
    assert box.git(repo, "show", f"main:{war.task['id']}.txt") == "hello"
    assert box.git(repo, "branch", "--show-current") == "mine"
    assert scripted.events("approval.requested") == scripted.events("gate.denied") == []

    scripted.wait_for_activity(hers, "idle")
    scripted.ask("How did it go?")
    scripted.wait(lambda: "It is on main." in box.screen(), "her next turn")
    assert f'"landed":"{box.git(repo, "rev-parse", "main")[:10]}"' in hers.request.news
    assert '"checked":false' in hers.request.news


def test_work_that_needs_planning_goes_through_toil_in_one_call_each(scripted, box):
    @scripted.part
    def pandora(me):
        yield from me.sh(as_prompted(me, "pdx add", DIR=scripted.repo))

    @scripted.part
    def toil(me):
        yield shell(as_prompted(me, "--capability execute", SCOPE=me.given["scope"]))

    scripted.parts["war"] = commits_a_greeting
    scripted.open()

    landed = "SELECT 1 FROM tasks WHERE capability = 'land' AND status = 'done'"
    scripted.wait(lambda: box.sql(landed), "the landing")
    assert len(scripted.cast("toil")[0].requests) == 1
    assert "What you queued" in scripted.cast("war")[0].given["before"][0]["artifacts"][0]["body"]
    assert box.alerts() == scripted.events("approval.requested") == []


def test_the_system_prompt_is_the_same_in_every_worktree(scripted, box):
    scripted.parts["war"] = commits_a_greeting
    scripted.open()
    for title in ("One", "Two"):
        scripted.wait_for_task(box.add(title, "--to", "execute", "--in", scripted.repo, "--land"))

    prompts = {box.paths.run_files(war.run).prompt.read_text() for war in scripted.cast("war")}
    assert (len(scripted.cast("war")), len(prompts)) == (2, 1)


@pinned.ALSO_ON_THE_OLDEST
@pytest.mark.parametrize(("capability", "role"), [("execute", "war"), ("design", "greed")])
def test_a_tasks_text_attaches_no_file_and_is_in_no_argument(scripted, box, capability, role):
    (scripted.repo / "notes.txt").write_text("only a tool call may read this")
    box.git(scripted.repo, "add", "notes.txt")
    box.git(scripted.repo, "commit", "-m", "Add notes")
    body = f"/clear\n!touch x\nSee @notes.txt and @{scripted.repo}/notes.txt for 日本語."
    arguments = []

    def part(me):
        harness = psutil.Process(scripted.wait(lambda: scripted.launch(me)["pid"], "its pid"))
        arguments.extend(harness.cmdline())
        yield from me.sh("pithos task complete")

    scripted.parts[role] = part
    scripted.open()
    task = box.add("Look", "--body", body, "--to", capability, "--in", scripted.repo)
    scripted.wait_for_task(task)

    (actor,) = scripted.cast(role)
    assert actor.task["body"] == body
    assert "only a tool call may read this" not in actor.request.conversation
    assert arguments
    assert "notes.txt" not in " ".join(arguments)


def test_a_prompt_of_the_persons_that_claims_for_itself_still_works(scripted, box):
    box.write_config("old.md", "Claim with the command under This run. Then complete.")
    role = {"mode": "afk", "claims": ["docs"], "enqueues": ["escalate"], "prompt": "old.md"}
    box.write_config("agents.toml", {"agents": {"sloth": role}})

    @scripted.part
    def sloth(me):
        assert "Claim and process one task, then exit." in me.request.news
        claim = re.search(r"Your claim command:\s+```sh\n(.*)\n", me.request.system)[1]
        assert f'"id":"{me.task["id"]}"' in (yield from me.sh(claim))
        yield from me.finish()
        yield say("Done.")

    scripted.open()
    assert scripted.wait_for_task(box.add("Write it", "--to", "docs"))["attempts"] == 1


def test_a_run_that_stops_holding_its_task_is_reminded_before_it_is_run_again(scripted, box):
    @scripted.part
    def war(me):
        reminded = yield say("All done!")
        assert "You still hold your task" in reminded.news
        yield shell("pithos task complete --report Done")

    scripted.open()
    assert scripted.wait_for_task(scripted.execute())["attempts"] == 1


def test_a_demoted_run_is_reminded_too_and_needs_no_token(scripted, box):
    @scripted.part
    def greed(me):
        reminded = yield say("Here is my proposal.")
        if "You still hold your task" in reminded.news:
            yield shell("pithos task complete --report Done")

    scripted.open()
    task = box.add("Design it", "--to", "design", "--in", scripted.repo)
    (first,) = scripted.wait(lambda: scripted.cast("greed"), "Greed")
    scripted.wait_for_activity(first, "idle")
    box.run("pdx", "demote", first.run)

    assert scripted.wait_for_task(task)["attempts"] == 1
    assert scripted.events("task.reclaimed") == []


def test_a_message_that_comes_with_the_last_call_reaches_the_model(scripted, box):
    @scripted.part
    def war(me):
        box.run("pdx", "tell", me.run, "That key was a real one")
        yield shell("pithos task complete --report Done")

    scripted.open()
    scripted.wait_for_task(scripted.execute())

    (actor,) = scripted.cast("war")
    scripted.wait_for_exit(actor)
    assert actor.heard == ["That key was a real one"]


def test_a_failure_on_the_line_that_completes_reaches_the_model(scripted, box):
    @scripted.part
    def war(me):
        yield shell("pithos task complete --report Done && ls no-such-file")
        yield from me.sh("echo seen$((6 * 7))")
        yield say("Done.")

    scripted.open()
    scripted.wait_for_task(scripted.execute())

    (actor,) = scripted.cast("war")
    scripted.wait_for_exit(actor)
    assert "seen42" in actor.request.conversation


def test_a_launch_that_no_model_answered_is_no_earlier_attempt(scripted, box):
    """Else War would take the person's uncommitted files for that attempt's."""
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.1}})
    scripted.parts["war"] = lambda me: me.finish()
    scripted.open()
    once = box.root / "failed-once"
    pinned.wrap(
        box, scripted.kind, f'case "$*" in *--print*|app-server*) mkdir {once} && exit 1;; esac'
    )
    box.run("pdx", "pause")
    task = scripted.execute()
    box.run("pdx", "tell", task, "Mind the tax")
    box.run("pdx", "resume")

    assert scripted.wait_for_task(task)["attempts"] == 1
    (actor,) = scripted.cast("war")
    assert len(scripted.events("task.reclaimed")) == 1
    assert "previous_attempt" not in actor.given
    assert [each["text"] for each in actor.given["messages"]] == ["Mind the tax"]


def test_pandoras_conversation_is_compacted_once_it_is_long(scripted, box):
    pandora, sizes = scripted.open(), iter([1000, 1000, 99_000, 120_000])

    def talk(request):
        tokens = next(sizes, 1000)
        # A harness keeps the recent part whole, and judges that by its real length.
        return replace(say("Noted. " * (1 if tokens == 1000 else 15_000)), input_tokens=tokens)

    scripted.model.script = talk
    for turn in range(6):
        asked = len(scripted.model.requests)
        scripted.ask(f"Remark number {turn}.")
        scripted.wait(lambda asked=asked: len(scripted.model.requests) > asked, "her answer")
        scripted.wait_for_activity(pandora, "idle")

    scripted.wait(lambda: "Remark number 5" in scripted.model.requests[-1].news, "the last turn")
    assert "Remark number 0" in scripted.model.requests[2].conversation
    if scripted.kind == "codex":
        # It keeps all that the person said, and sums up the rest.
        assert scripted.model.requests[-1].conversation.count("Noted.") < 30_000
    else:
        assert "Remark number 0" not in scripted.model.requests[-1].conversation
