import json
import re

import pytest
from markdown_it import MarkdownIt

HOSTILE = '../../x: "y"\n---\n# [[a]] ![b](http://example.invalid) <img src=x> `c` \x1b[2J'


@pytest.fixture
def vault(box):
    return box.root / "vault"


def export(cli, vault):
    done = cli.json("pdx", "export", vault, "--json")
    return done["created"], done["updated"], done["skipped"]


def stamps(vault):
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in vault.rglob("*.md")}


def test_every_link_resolves_and_text_is_only_ever_text(cli, vault):
    run = cli.register("toil")
    task = cli.enqueue(run, HOSTILE, body=f"```\n{HOSTILE}\r\n")
    held = [task, "--run", run, "--token", cli.claim(run)["token"]]
    add = ["artifact", "add", *held, "--kind", "decision", "--title", HOSTILE, "--stdin"]
    cli.run("pithos", "task", *add, stdin=HOSTILE)
    cli.run("pithos", "task", "fail", *held, "--reason", HOSTILE)
    cli.finish(cli.register("pandora"), capability="escalate", result={"summary": HOSTILE})

    assert export(cli, vault) == (5, 0, [])
    linked = set()
    for file in vault.rglob("*.md"):
        _, front, body = re.split(r"(?m)^---\n", file.read_text(), maxsplit=2)
        facts = {k: json.loads(v) for k, v in (line.split(": ", 1) for line in front.splitlines())}
        assert facts["type"] == "index" or facts["title"].startswith('../../x: "y" --- #')
        html = MarkdownIt().render(body)
        assert (html.count("<h1>"), "<img" in html, "\x1b" in html) == (1, False, False)
        linked |= {(file.parent / to).resolve() for to in re.findall('<a href="(.*?)"', html)}
    assert linked == set(vault.rglob("*.md"))


def test_a_second_export_writes_only_what_changed(cli, vault):
    run = cli.register("toil")
    first, _ = cli.enqueue(run, "First"), cli.enqueue(run, "Second")
    export(cli, vault)
    before = stamps(vault)
    assert (export(cli, vault), stamps(vault)) == ((0, 0, []), before)

    cli.finish(run, result={"summary": "Done"})
    export(cli, vault)
    changed = {file.name for file, stamp in stamps(vault).items() if stamp != before[file]}
    assert changed == {"index.md", f"{first}.md", f"{first.replace('task', 'chain', 1)}.md"}


def test_what_someone_else_wrote_or_edited_is_left_alone(cli, box, vault):
    run = cli.register("toil")
    task = cli.enqueue(run, "First")
    vault.mkdir()
    for name in ("index.md", "diary.md"):
        (vault / name).write_text("Mine")
    assert export(cli, vault) == (2, 0, ["index.md"])

    edited, (linked,) = vault / f"tasks/{task}.md", vault.glob("chains/*")
    edited.write_text(edited.read_text() + "My note\n")
    linked.unlink()
    linked.symlink_to(box.root / "elsewhere")
    before = edited.read_text()
    cli.finish(run)
    assert len(export(cli, vault)[2]) == 3
    assert [(vault / name).read_text() for name in ("index.md", "diary.md")] == ["Mine"] * 2
    assert (edited.read_text(), linked.is_symlink(), linked.exists()) == (before, True, False)


def test_a_file_in_the_way_is_refused_before_anything_is_written(cli, vault):
    cli.enqueue(cli.register("toil"), "First")
    vault.mkdir()
    (vault / "tasks").touch()
    assert "is not a directory" in cli.error("pdx", "export", vault)["message"]
    assert [file.name for file in vault.iterdir()] == ["tasks"]
