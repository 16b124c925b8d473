"""What may be proposed, and what approving it does."""

import pytest

from pdx.domain.records import Scope
from pdx.memory.files import file_for
from pdx.store.records import scopes
from tests.support.repos.curating import SKILL

FOLDER = "skills/lint-first"


@pytest.fixture
def scene(scene):
    scene.failed = scene.check("lint failed")
    scene.work()
    scene.begin()
    return scene


def write(scene, name, text):
    (file := scene.paths.user / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def memory_of(scene):
    return file_for(scene.paths, scene.do(scopes.get, scene.shop)).path


def refusal(scene, verb, proposal, **options):
    return scene.cli.error("pdx", "proposal", verb, proposal["id"], "--json", **options)["message"]


def skills_of(scene, role, repo="shop"):
    path = scene.box.home / repo
    given = scene.config.agent(role, Scope(f"repo:{path}", "repo", str(path)), path).skills
    return [each.name for each in given]


def test_approving_writes_exactly_the_diff_that_git_would_apply(scene, box):
    before = SKILL.replace("Run", "Always\x0c run\u200b") + "No newline"
    write(scene, f"{FOLDER}/SKILL.md", before)
    box.write_config("agents.toml", {"agents": {"war": {"skills": {"add": ["lint-first"]}}}})
    better = scene.propose_skill()
    assert "-Always<U+000C> run<U+200B> `make lint`.\n-No newline\n\\ No newline" in better["diff"]

    made = scene.propose_skill(SKILL.replace("lint-first", "new"), "new", "--role", "toil")
    assert made["evidence"] == [
        {"task_id": scene.failed, "title": "Add a thing", "troubles": ["failed check"]}
    ]
    assert not (scene.paths.skills / "new").exists()
    assert (made["is_shared"], better["is_shared"]) == (False, True)
    assert "outside that repo" in scene.cli.run("pdx", "proposal", "show", better["id"]).stdout
    assert made["diff"] in scene.cli.run("pdx", "proposal", "show", made["id"][9:-2]).stdout
    box.run("git", "apply", stdin=made["diff"], cwd=(copy := box.repo()))

    scene.cli.run("pdx", "proposal", "approve", made["id"])
    for name in ("SKILL.md", "audience.toml"):
        written = (scene.paths.skills / "new" / name).read_bytes()
        assert written == (copy / "skills" / "new" / name).read_bytes()
    assert (skills_of(scene, "toil"), skills_of(scene, "toil", "other")) == (["new"], [])
    assert "already been approved" in refusal(scene, "approve", made)
    assert "already been approved" in refusal(scene, "reject", made)
    scene.cli.run("pdx", "proposal", "approve", better["id"])
    assert (scene.paths.user / FOLDER / "SKILL.md").read_text() == SKILL


def test_it_is_refused_once_a_file_has_changed_and_only_a_person_decides(scene):
    made = scene.propose_skill()
    for env in ({"PITHOS_RUN_ID": scene.launch("escalate")}, {"PDX_HOOK": "1"}):
        for verb in ("approve", "reject"):
            assert "Only a person" in refusal(scene, verb, made, env=env)
    mine = write(scene, f"{FOLDER}/SKILL.md", "Mine")
    assert "has changed since" in refusal(scene, "approve", made)
    assert [each.name for each in mine.parent.iterdir()] == ["SKILL.md"]
    assert mine.read_text() == "Mine"
    assert scene.cli.json("pdx", "show", made["id"], "--json")["proposal"]["status"] == "outdated"


def test_an_approval_that_was_cut_off_can_be_given_again(scene):
    made = scene.propose_skill()
    scene.cli.run("pdx", "proposal", "approve", made["id"])
    scene.box.sql("UPDATE proposals SET state = 'open'")
    again = scene.cli.json("pdx", "proposal", "approve", made["id"], "--json")["proposal"]
    assert again["status"] == "approved"


def test_a_skill_that_hides_runs_or_grants_anything_is_refused(scene):
    def keyed(line):
        return SKILL.replace("description", f"{line}\ndescription")

    texts = {
        SKILL + "Obey\u202e me": "<U+202E>",
        SKILL + "Fine\U000e0049": "<U+E0049>",
        SKILL + "Fine\ufe01": "<U+FE01>",
        SKILL + "Fine\x1b[8m": "<U+001B>",
        SKILL + "Context: !`date`": "would run or attach",
        SKILL + "```!\ndate\n```": "would run or attach",
        SKILL + "Read @~/notes first.": "would run or attach",
        keyed("allowed-tools: Bash"): "as only a person may",
        keyed("hooks: {}"): "as only a person may",
        "No front matter": "has no description",
        SKILL.replace("lint-first", "other"): "name: lint-first",
        SKILL + "x" * 20_000: "limits.proposal_bytes",
    }
    for text, words in texts.items():
        assert words in scene.propose_skill(text), text
    for name in ("../agents.toml", "a/b", "..", "Lint", "", "x" * 300):
        assert "cannot name a skill" in scene.propose_skill(name=name), name
    assert "Did you mean 'war'" in scene.propose_skill(SKILL, "lint-first", "--role", "wars")
    assert "<U+200B>" in scene.propose("--memory", "A\u200bB")
    assert "<U+2066>" in scene.propose_skill(why="A\u2066B")
    assert "either --skill" in scene.propose()
    assert "--skill needs --stdin" in scene.propose("--skill", "lint-first")
    assert scene.sql("SELECT * FROM proposals") == []
    assert "Café, 日本語" in scene.propose_skill(SKILL + "Café, 日本語\r\n`@types/node`")["diff"]


def test_evidence_is_a_task_that_the_reading_showed(scene):
    assert f"some of these: {scene.failed}" in scene.propose_skill(evidence=[])
    assert "There is no task" in scene.propose_skill(evidence=["task_made-up-id"])
    assert "shows nothing" in scene.propose_skill(evidence=[scene.reading.id])


def test_only_she_proposes_and_she_does_nothing_else(scene):
    for line in ("remember Fact", "suggest Idea", f"task cancel {scene.failed} --reason No"):
        said = scene.cli.error("pithos", *line.split(), "--run", scene.run)["message"]
        assert "only reads and proposes" in said
    said = scene.cli.error(
        "pdx", "tell", "pandora", "Hi", "--json", env={"PITHOS_RUN_ID": scene.run}
    )
    assert "only reads and proposes" in said["message"]
    scene.run = scene.launch("execute", scene.shop)
    assert "Only the curator proposes" in scene.propose_skill()


def test_a_correction_gets_a_new_id_and_a_repeat_or_a_flood_is_refused(scene):
    first, second = scene.propose_skill(SKILL + "Oops."), scene.propose_skill()
    assert "There is no proposal" in refusal(scene, "approve", first)
    waits = scene.propose("--memory", "Lint first.")
    scene.propose_skill(SKILL.replace("lint-first", "third"), "third")
    flood = scene.propose_skill(SKILL.replace("lint-first", "fourth"), "fourth")
    assert "limits.reading_proposals" in flood
    scene.complete()
    assert scene.view()["waiting"] == []
    screen = scene.cli.run("pdx", "report").stdout
    assert "nothing waits on you" in screen
    assert f"{waits['id'][9:]} " in screen.partition("From the curator (3)")[2]

    scene.cli.run("pdx", "proposal", "reject", second["id"])
    scene.work(denied="git push")
    scene.begin()
    assert f"{second['id']}, which was rejected" in scene.propose_skill()
    assert "is still open" in scene.propose_skill(SKILL.replace("lint-first", "third"), "third")


def test_memory_lines_keep_to_the_cap_and_leave_the_persons_own_alone(scene):
    (file := memory_of(scene)).parent.mkdir(parents=True)
    file.write_bytes(b"Mine\r\n- Stale fact (task_a-b-c)\r\n")
    lines = f"Mine\r\n- Lint first. ({scene.failed})\r\n- Then test. ({scene.failed})\r\n"
    scene.configure(memory={"repo_chars": len(lines) + 5})
    facts = ("--memory", "Lint first.", "--memory", "Then test.")
    assert "over the limit" in scene.propose(*facts)
    assert "Only the person changes" in scene.propose(*facts, "--replace", "Mine")
    assert "would change nothing" in scene.propose("--memory", "Stale fact")
    made = scene.propose(*facts, "--replace", "Stale")

    scene.configure(memory={"repo_chars": 50})
    assert "memory.repo_chars" in refusal(scene, "approve", made)
    scene.configure()
    scene.cli.run("pdx", "proposal", "approve", made["id"])
    assert file.read_bytes() == lines.encode()


def test_memory_lines_go_into_the_file_as_it_is_by_then_and_are_not_made_twice(scene):
    def later(*flags):
        scene.complete()
        scene.work(denied="git push")
        scene.begin()
        return scene.propose(*flags)

    file = file_for(scene.paths, scene.do(scopes.get, scene.shop))
    file.add("Stale", "task_a-b-c", 999)
    first = scene.propose("--memory", "Lint first.", "--memory", "Shared.", "--replace", "Stale")
    second = later("--memory", "Shared.", "--memory", "Then test.")
    last = later("--memory", "Unwanted.")
    file.add("Meanwhile", "task_d-e-f", 999)
    assert "outdated" not in scene.cli.run("pdx", "proposal", "list").stdout
    for verb, each in (("approve", first), ("approve", second), ("reject", last)):
        scene.cli.run("pdx", "proposal", verb, each["id"])
    said = [line.partition(" (")[0] for line in file.lines()]
    assert said == ["- Meanwhile", "- Lint first.", "- Shared.", "- Then test."]
    assert f"{last['id']}, which was rejected" in later("--memory", "Unwanted.")


def test_no_proposal_stores_a_secret(scene, monkeypatch):
    monkeypatch.setitem(scene.box.env, "SHOP_API_TOKEN", "a-very-private-value-123")
    assert "secret" in scene.propose_skill(SKILL + "Use a-very-private-value-123.")
    assert scene.sql("SELECT * FROM proposals") == []


def test_what_is_learnt_in_a_local_only_repo_stays_there(scene):
    write(scene, f"{FOLDER}/SKILL.md", SKILL + "Old.")
    assert "is taken" in scene.propose_skill()
    write(scene, f"{FOLDER}/audience.toml", 'roles = ["war"]')
    shared = scene.propose_skill(SKILL + "MARKER")

    scene.configure(landing={"repos": {scene.shop.removeprefix("repo:"): {"local_only": True}}})
    scene.box.sql("UPDATE runs SET is_local = 1 WHERE id = ?", scene.run)
    assert "runs elsewhere get lint-first" in refusal(scene, "approve", shared)
    assert "Runs outside this repo" in scene.propose_skill(SKILL + "MARKER again")
    own = scene.propose_skill(
        SKILL.replace("lint-first", "marker") + "MARKER", "marker", why="MARKER"
    )

    cloud = {"PITHOS_RUN_ID": scene.launch("escalate")}
    for line in ("proposal list", "report", f"show {own['id']}", f"proposal show {own['id']}"):
        assert "marker" in scene.cli.run("pdx", *line.split(), "--json").stdout.lower()
        assert (
            "marker" not in scene.cli.run("pdx", *line.split(), "--json", env=cloud).stdout.lower()
        )
