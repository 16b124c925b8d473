"""`pdx skill`, on skills as people and approvals leave them."""

import shutil

import pytest

from tests.support.skills import approve, contents, text


@pytest.fixture
def skill(cli):
    return lambda *words, **options: cli.json("pdx", "skill", *words, "--json", **options)


def refusal(cli, *words, **options):
    done = cli.run("pdx", "skill", *words, check=False, **options)
    assert done.returncode, done.stdout
    return done.stderr


def test_rollbacks_walk_back_to_nothing_and_lose_nothing(cli, box, skill):
    approve(box.paths, "lint", "One.")
    approve(box.paths, "lint", "Two.")
    file = box.write_config("skills/lint/SKILL.md", text("lint", "Mine."))

    for restores, body in ((2, "Two."), (1, "One.")):
        assert skill("rollback", "lint")["restores"] == restores
        assert file.read_text() == text("lint", body)
    said = cli.run("pdx", "skill", "rollback", "li").stdout
    assert said.startswith("Removed lint,")
    assert said.endswith("To undo it: pdx skill rollback lint --to 5\n")
    assert not file.parent.exists()
    assert skill("list") == {"ok": True, "skills": [], "removed": ["lint"]}
    assert "already removed" in refusal(cli, "rollback", "lint")
    assert "has been removed" in refusal(cli, "show", "lint")
    assert "Its latest is 6" in refusal(cli, "rollback", "lint", "--to", "7")
    assert skill("show", "lint", "--at", "2")["text"] == text("lint", "Two.")

    assert not skill("rollback", "lint", "--to", "3")["removed"]
    shown = skill("show", "lint")
    assert (shown["text"], shown["skill"]["given_to"]) == (text("lint", "Mine."), "war")
    told = skill("history", "lint", "--patch")
    origins = [each["origin"] for each in reversed(told["versions"])]
    assert origins == ["approved", "approved", "hand", *["rollback"] * 4]
    assert told["versions"][-1]["detail"] == "It failed."
    assert "-Two.\n+Mine.\n" in told["patches"][-3]


def test_a_look_saves_the_persons_own_skill_and_no_step_back_removes_it(cli, box, skill):
    assert skill("list")["skills"] == []
    assert not box.paths.skill_history.exists()
    for body, look in ("One.", ["list"]), ("Two.", ["show", "lint"]):
        file = box.write_config("skills/lint/SKILL.md", text("lint", body))
        skill(*look)
    file.write_text("Spoilt.")

    assert [skill("rollback", "lint")["restores"] for _ in range(2)] == [2, 1]
    assert "no earlier version" in refusal(cli, "rollback", "lint")
    assert file.read_text() == text("lint", "One.")


@pytest.mark.parametrize("linked", [False, True])
def test_a_skill_with_scripts_and_binary_files_comes_back_byte_for_byte(box, skill, linked):
    folder = (box.home / "dotfiles" if linked else box.paths.skills) / "pdf [a*]"
    (folder / "scripts").mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(
        b"\xef\xbb\xbf" + text("pdf").encode().replace(b"\n", b"\r\n")
    )
    (folder / 'é "logo"\n.png').write_bytes(bytes(range(256)))
    (folder / "scripts/fill").write_text("#!/bin/sh\n")
    (folder / "scripts/fill").chmod(0o755)
    (folder / ".gitignore").write_text("*\n")
    if linked:
        box.paths.skills.mkdir(parents=True)
        (box.paths.skills / folder.name).symlink_to(folder)
    first = contents(folder)
    assert len(skill("history", "pdf")["versions"]) == 1

    (folder / "SKILL.md").write_text("Spoilt.")
    shutil.rmtree(folder / "scripts")
    (folder / "scripts").write_text("Now a file.")
    skill("rollback", "pdf")
    assert contents(folder) == first
    assert (box.paths.skills / folder.name).is_symlink() == linked

    assert skill("rollback", "pdf", "--to", "0")["removed"]
    assert list(box.paths.skills.iterdir()) == []
    assert contents(folder) == (first if linked else {})
    skill("rollback", "pdf", "--to", "1")
    assert contents(box.paths.skills / folder.name) == first


def test_secrets_and_installed_packages_are_neither_kept_nor_removed(box, skill):
    for name in ("SKILL.md", ".env", "node_modules/a/index.js", "token.json"):
        folder = box.write_config(f"skills/web/{name}", "Text.").parents[name.count("/")]
    (folder / "up").symlink_to(box.paths.user)
    box.write_config("supervisor.toml", "")
    assert skill("show", "web", "--at", "1")["files"] == ["SKILL.md"]
    assert skill("rollback", "web", "--to", "0")["removed"]
    assert {each.name for each in folder.iterdir()} == {".env", "node_modules", "token.json", "up"}


def test_a_rollback_never_breaks_the_config(cli, box, skill):
    file = box.write_config("skills/lint/SKILL.md", text("lint"))
    box.write_config("skills/lint/rules.md", "Be tidy.")
    box.write_config("agents.toml", '[agents.war]\nskills.add = ["lint"]\n')
    assert "line 2: agents.war.skills.add" in refusal(cli, "rollback", "lint", "--to", "0")
    pack = {"policies": {"tidy": {"files": ["skills/lint/rules.md"]}}, "policy": {"add": ["tidy"]}}
    box.write_config("agents.toml", pack | {"skills": {"add": ["lint"]}})
    assert skill("list")["skills"][0]["given_to"] == "every role"

    # Here the config is broken, and the rollback mends it.
    shutil.rmtree(file.parent)
    assert skill("rollback", "lint")["restores"] == 1
    box.write_config("agents.toml", pack)
    assert "rules.md would break the config" in refusal(cli, "rollback", "lint", "--to", "0")
    assert file.read_text() == text("lint")


def test_skills_list_however_they_were_saved(cli, box, skill):
    saved = {
        "plain": text("plain").encode(),
        "windows": text("windows").replace("\n", "\r\n").encode("utf-8-sig"),
        "colon": b"---\ndescription: Use when: it fails\ntools:\n- Read\n---",
        "folded": b"\n--- \ndescription: >-\n  Two\n  lines\n---\n",
        "escapes": b'---\ndescription: "\\e[2J[red]"\n---\n',
        "wide": text("wide").encode("utf-16"),
        "latin": text("café").encode("latin-1"),
        "bare": b"# Only a heading\n",
        "unended": b"---\ndescription: Open\n",
    }
    for name, data in saved.items():
        box.write_config(f"skills/{name}/SKILL.md", "").write_bytes(data)
    box.write_config("skills/plain/audience.toml", {"roles": ["wat"]})
    box.write_config("skills/lone.md", text("lone"))

    listed = {each["name"]: each for each in skill("list")["skills"]}

    assert {name: each["description"] for name, each in listed.items() if not each["problem"]} == {
        "windows": "The windows skill.",
        "colon": "Use when: it fails",
        "folded": "Two lines",
        "escapes": "\ufffd[2J[red]",
    }
    causes = {"wide": "Save it as UTF-8", "latin": "Save it as UTF-8", "bare": "no description"}
    for name, cause in (causes | {"unended": "never ends", "plain": "mean 'war'"}).items():
        assert cause in listed[name]["problem"]
    assert "SKILL.md inside: lone.md" in cli.run("pdx", "skill", "list").stdout
    assert "Did you mean 'plain'?" in refusal(cli, "history", "plane")
    assert "There is no skill" in refusal(cli, "rollback", "../skills/plain")


def test_only_a_person_rolls_back_and_no_cloud_run_reads_a_local_only_skill(cli, box):
    approve(box.paths, "lint", repo=box.repo())
    agent = {"PITHOS_RUN_ID": cli.register("pandora")}
    assert "Only a person may" in refusal(cli, "rollback", "lint", env=agent)
    assert "Run the linter." in cli.run("pdx", "skill", "show", "lint", env=agent).stdout

    private = {str(box.root / "repo"): {"local_only": True}}
    box.write_config("supervisor.toml", {"landing": {"repos": private}})
    for words in (["list"], ["show", "lint"], ["history", "lint"]):
        assert "local-only" in refusal(cli, *words, env=agent)


def test_the_history_outlasts_a_restore_and_a_nuke_and_moves_with_the_user_dir(cli, box, skill):
    approve(box.paths, "lint", "One.")
    cli.run("pdx", "backup", "copy.sqlite")
    approve(box.paths, "lint", "Two.")
    before = skill("history", "lint")["versions"]
    box.run("pdx", "restore", box.root / "copy.sqlite")
    box.run("pdx", "init", "--nuke")
    shutil.copytree(box.paths.user, box.home / "moved")
    moved = {"PDX_USER_DATA_DIR": box.home / "moved", "PDX_DATA_DIR": box.home / "new"}
    assert skill("history", "lint", env=moved)["versions"] == before
    assert [each["origin"] for each in before] == ["approved"] * 2
