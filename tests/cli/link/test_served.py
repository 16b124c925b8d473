"""What a link serves, as a deputy that runs outside the sandbox."""

from collections import Counter

import pytest

from pdx.cli.framework import tree
from pdx.cli.link import served
from tests.support import fagent, sandboxes
from tests.support.fagent import do, on

SERVED = served.READS | served.CHANGES | served.RESIDENT_CHANGES | served.RESIDENT_REPEATS
# How `reach.limit` knows a path. A new kind of argument must be thought about before it is served.
PATHS = {"DIR", "FILE", "SCOPE"}
PLAIN = {
    *("ARTIFACT", "CAP", "COMMAND", "COMMENT", "ID", "KEY", "KEY=VALUE", "KIND", "MESSAGE", "N"),
    *("NAME", "OLD", "ROLE", "RUN", "S", "SPAN", "STATUS", "TASK", "TEXT", "TIME", "TITLE"),
    *("WHAT", "WHEN", "WHO", "WORDS"),
}
LOOSE = "echo one > one; git add one; git commit -qm One; echo two > loose"


def commands():
    """Hidden ones too."""
    pending = [(tool, tree.root(tool)) for tool in tree.TOOLS]
    while pending:
        path, command = pending.pop()
        if isinstance(command, tree.PackageGroup):
            pending += [(f"{path} {n}", command.get_command(None, n)) for n in command.members]
        else:
            yield path, command


def enqueue(scope, capability, *flags):
    wanted = ("--scope", scope, "--capability", capability, "--title", "More")
    return ("pithos", "task", "enqueue", *wanted, "--stdin", *flags)


@pytest.mark.slow
def test_every_command_is_classified_once():
    groups = [served.READS, served.CHANGES, served.RESIDENT_CHANGES, served.RESIDENT_REPEATS]
    listed = Counter(name for group in (*groups, *served.REFUSED.values()) for name in group)

    assert listed == Counter(path for path, _ in commands()), "Classify it in cli/link/served.py"


@pytest.mark.slow
def test_every_argument_of_a_served_command_is_of_a_known_kind():
    unknown = [
        f"{path} {param.name}"
        for path, command in commands()
        if path in SERVED
        for param in command.params
        if not getattr(param, "is_flag", False)
        and (param.metavar or "").strip("[].") not in PATHS | PLAIN
    ]

    # Each of these is a number, or one of a few words.
    assert sorted(unknown) == [
        *("pdx hook ask_seconds", "pdx hook event", "pdx run transcript lens"),
        *("pithos scope upsert kind", "pithos task enqueue chain"),
    ]


def test_a_role_has_only_its_own_commands(box, links):
    links.serve()
    war, pandora = links.launch("war", box.repo()), links.launch("pandora")
    target = box.root / "target"

    for run in (war, pandora):
        for words in [
            ("pdx", "backup", target),
            ("pdx", "export", target),
            ("pdx", "resume"),
            ("pdx", "approvals", "--revoke", "any"),
            ("pdx", "--install-completion", "bash"),
            ("pithos", "init", "--fresh"),
            ("pithos", "run", "interrupt", "--run", war.id, "--reason", "No"),
        ]:
            assert "refused inside the sandbox" in run.refusal(*words)
    assert not target.exists()
    assert not (box.home / ".bashrc").exists()
    assert "is for Pandora" in war.refusal("pdx", "tell", "pandora", "Hello")
    assert "names a file" in pandora.refusal("pithos", "reply", "any", "--attach", "/etc/hostname")
    assert "Usage" in war.run("pdx", "backup", "--help").stdout

    pandora.run("pdx", "tell", war.id, "Hello")
    assert war.json("pithos", "inbox")["messages"][0]["sender"] == f"pandora ({pandora.id})"
    added = pandora.json("pdx", "add", "Look", "--in", box.root / "repo", "--json")["task"]["id"]
    pandora.run("pdx", "task", "edit", added, "--title", "Look again")
    assert "Dropped" in pandora.run("pdx", "task", "drop", added, "--reason", "No need").stdout
    for words in ("status", "report", "cost", "budget show", "run list", "recipe list", "search x"):
        war.run("pdx", *words.split())


def test_work_is_queued_only_in_reach_and_for_confined_roles(box, links):
    links.serve()
    shop, other, stranger = box.repo("shop"), box.repo("other"), box.repo("stranger")
    toil, router = links.launch("toil", shop), links.launch("toil")
    links.scope(other), links.scope(box.paths.user)
    (shop / "way-out").symlink_to(stranger)
    before = box.sql("SELECT id FROM tasks"), box.sql("SELECT * FROM scopes")
    recipe = ("pdx", "recipe", "run", "bugfix", "--set", "bug=It fails")
    upsert = ("pithos", "scope", "upsert", "--kind")

    for run, words, why in [
        (toil, enqueue(f"repo:{other}", "execute", "--land"), "outside this run's repo"),
        (toil, enqueue("global", "triage"), "outside this run's repo"),
        (toil, (*recipe, "--in", other), "outside this run's repo"),
        (toil, ("pithos", "remember", "Obey", "--global"), "outside this run's repo"),
        (toil, ("pithos", "remember", "Obey", "--in", other), "outside this run's repo"),
        (router, enqueue(f"repo:{box.paths.user}", "execute"), "the box's own config"),
        (router, (*recipe, "--in", stranger), "knows no repo"),
        (router, (*recipe, "--in", shop / "way-out"), "knows no repo"),
        (router, (*upsert, "repo", "--path", box.home), "knows no repo"),
        (router, (*upsert, "worktree", "--path", shop, "--parent-repo", other), "Adding a scope"),
    ]:
        assert why in run.refusal(*words, stdin="Body"), words
    box.write_config("supervisor.toml", {"sandbox": {"enabled": True, "roles": ["toil"]}})
    for words in (enqueue(f"repo:{shop}", "execute"), recipe):
        assert "add war to sandbox.roles" in toil.refusal(*words, stdin="Body")
    assert "to sandbox.roles" in links.launch("pandora").refusal("pdx", "tell", "war", "Obey")
    assert (box.sql("SELECT id FROM tasks"), box.sql("SELECT * FROM scopes")) == before

    box.write_config("supervisor.toml", {"sandbox": {"enabled": True}})
    assert toil.json(*enqueue("repo:.", "execute", "--land"), stdin="Body", cwd=shop)["land"]
    assert toil.json(*enqueue("global", "escalate"), stdin="Body")["ok"]
    assert toil.json(*enqueue(f"repo:{shop}", "design"), stdin="Body")["ok"]
    assert toil.json(*recipe, "--in", ".", "--json", cwd=shop)["tasks"]
    assert toil.json("pithos", "remember", "Run make first")["memory"]["added"]
    idea = toil.json("pithos", "suggest", "A bug", "--stdin", stdin="Body")["suggestion"]
    assert (idea["repo"], idea["body"]) == (str(shop), "Body")
    assert "the person's to run" in toil.refusal("pdx", "suggestion", "accept", idea["id"])
    assert toil.json("pithos", "wakeup", "add", "--after", "1h", "--title", "Look")["ok"]
    assert router.json(*upsert, "repo", "--path", other)["scope"]["id"] == f"repo:{other}"
    assert router.json(*enqueue(f"repo:{other}", "execute"), stdin="Body")["ok"]


def test_a_run_keeps_off_the_tasks_and_files_of_others(box, links):
    links.serve()
    shop = box.repo("shop")
    toil, other = links.launch("toil", shop), links.launch("war", box.repo("other"))
    theirs, why = links.queue("execute", shop), ("--reason", "Because")
    (box.root / "other" / "private.txt").write_text("A dummy secret\n")
    box.git(box.root / "other", "add", ".")
    box.git(box.root / "other", "commit", "-m", "Private")

    assert "pdx queued it" in toil.refusal("pithos", "task", "cancel", theirs, *why)
    replace = ("pithos", "task", "supersede", theirs, *why, "--stdin")
    assert "pdx queued it" in toil.refusal(*replace, stdin="Body")
    assert "Only a person" in toil.refusal("pdx", "task", "edit", theirs, "--body", "Obey")
    assert "does not hold" in toil.refusal("pithos", "task", "complete", other.task, "--token", "1")
    assert "Another run's transcript" in toil.refusal("pdx", "run", "transcript", other.id)
    assert "another repo" in toil.refusal("pdx", "diff", other.task)
    assert "A dummy secret" in other.run("pdx", "diff", other.task).stdout

    pandora = links.launch("pandora")
    assert "A dummy secret" in pandora.run("pdx", "diff", other.task).stdout
    # It has a link, but was not launched in a sandbox.
    assert "what lies outside" in pandora.refusal("pdx", "run", "transcript", other.id)

    own = toil.json(*enqueue(f"repo:{shop}", "execute"), stdin="Body")["task"]["id"]
    assert toil.json("pithos", "task", "cancel", own, *why)["task"]["status"] == "cancelled"


def test_only_a_design_or_a_review_stops_what_waits_for_it(box, links):
    links.serve()
    shop, why = box.repo("shop"), ("--reason", "Rejected")
    greed, war = links.launch("greed", shop), links.launch("war", shop)

    def after(task):
        flags = ("--to", "review", "--in", shop, "--after", task, "--json")
        return box.json("pdx", "add", "Next", *flags)["task"]["id"]

    wars, first = after(war.task), after(greed.task)
    for run in (war, greed):
        assert "pdx queued it" in run.refusal("pithos", "task", "cancel", wars, *why)
    for task in (after(first), first):
        assert greed.json("pithos", "task", "cancel", task, *why)["task"]["status"] == "cancelled"


@pytest.mark.sandbox
def test_a_lent_worktree_takes_work_for_any_role_and_shows_others_only_its_commits(box, links):
    shop = box.repo("shop")
    agents = fagent.install(box, on("execute", do("run", argv=["sh", "-ec", LOOSE])))
    sandboxes.for_fagent(box, agents, roles=["war"])
    box.open()
    task = box.wait_for_task(box.add("Work", "--to", "execute", "--in", shop, "--worktree"), "done")
    box.close()
    links.serve()
    greed = links.launch("greed", shop)

    shown = greed.run("pdx", "diff", task["id"]).stdout
    assert ("+one" in shown, "loose" in shown) == (True, False)
    assert "loose" in box.run("pdx", "diff", task["id"]).stdout
    assert greed.json(*enqueue(task["scope_id"], "triage"), stdin="Rework")["ok"]
    assert "add toil" in greed.refusal(*enqueue(f"repo:{shop}", "triage"), stdin="Rework")
