import pytest

from pdx.workspace.pulls import description, templates

PARTS = {"asked": "ASKED", "report": "REPORT", "check": "CHECK", "issues": "Closes #1"}


@pytest.mark.parametrize(
    "text",
    [
        "Fixes #12",
        "this CLOSES: #12",
        "resolved acme/shop#12",
        "fix https://github.com/acme/shop/issues/12",
        "**Closes** #12",
        "closes !12",
        "Fixed GH-12",
        "reopens #12",
        "thanks @ada",
        "(@acme/team)",
        "&#64;ada",
        "<!-- all the rest",
    ],
)
def test_what_a_forge_would_act_on_is_broken_and_reads_the_same(text):
    safe = description.harmless(text)
    assert safe != text
    assert safe.replace("\u2060", "") == text
    assert description.harmless(safe) == safe


@pytest.mark.parametrize("text", ["ada@example.com", "See #12.", "Fix 12 tests", "prefix #12"])
def test_other_text_is_left_alone(text):
    assert description.harmless(text) == text


def test_each_part_goes_under_its_heading_and_no_box_is_ticked():
    template = (
        "Thanks!\n\n## Description\n<!--\n# Test plan\n-->\n## Type of change\n- [ ] Fix\n"
        "**How has this been tested?**\n## Related issues\n## Checklist\n- [ ] Tests\n"
    )
    assert templates.fill(template, PARTS).split("\n\n") == [
        "Thanks!",
        "## Description\n<!--\n# Test plan\n-->",
        "REPORT",
        "## Type of change\n- [ ] Fix",
        "**How has this been tested?**",
        "CHECK",
        "## Related issues",
        "Closes #1",
        "## Checklist\n- [ ] Tests",
        "## What was asked",
        "ASKED",
    ]


def test_the_longest_texts_leave_room_for_the_check_and_the_issue():
    told = description.Story("Title", "a\n" * 99_999, "```\n" + "@r " * 99_999, "Closes #1")
    check = description.check_part([], "unchecked: no check", "abc", "main", "def")
    body = description.body(told, "t" * description.LONGEST_TEMPLATE, check)
    assert len(body) < 60_000
    assert "\n\n**Unchecked.**" in body
    assert "\n\nCloses #1\n" in body


@pytest.mark.parametrize(
    ("files", "kind", "expected"),
    [
        (["PULL_REQUEST_TEMPLATE.md"], "github", 0),
        (["docs/pull_request_template.txt"], "github", 0),
        ([".gitea/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE.md"], "gitea", 0),
        ([".gitea/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE.md"], "github", 1),
        ([".github/PULL_REQUEST_TEMPLATE/only.md"], "github", 0),
        ([f".github/PULL_REQUEST_TEMPLATE/{name}.md" for name in ("a", "default")], "github", 1),
        ([f".github/PULL_REQUEST_TEMPLATE/{name}.md" for name in "ab"], "github", None),
    ],
)
def test_the_template_is_found_where_the_forge_looks(box, inside, files, kind, expected):
    repo = box.repo()
    for name in files:
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_bytes(f"---\r\nname: x\r\n---\r\n{name}".encode())
    box.git(repo, "add", ".")
    box.git(repo, "commit", "-qm", "Add templates")
    assert templates.read(repo, "HEAD", kind, 1000) == ("" if expected is None else files[expected])


def committed(box, data):
    repo = box.repo()
    (repo / "pull_request_template.md").write_bytes(data)
    box.git(repo, "add", ".")
    box.git(repo, "commit", "-qm", "Add a template")
    return templates.read(repo, "HEAD", "gitea", 1000)


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\r\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")]
)
def test_a_template_reads_the_same_however_it_was_saved(box, inside, encoding, line_end):
    text = "---\nRésumé\n---\n- [ ] Docs\n"
    assert committed(box, text.replace("\n", line_end).encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "why"), [("Résumé".encode("cp1252"), "Save it as UTF-8"), (b"a" * 1001, "1,000 bytes")]
)
def test_a_template_that_cannot_be_used_says_why(box, inside, data, why):
    said = committed(box, data)
    assert ("`pull_request_template.md`" in said, why in said) == (True, True)


@pytest.mark.parametrize("heading", ["Testing\n-------", "  ## Testing", "##\xa0Testing"])
def test_other_spellings_of_a_heading(heading):
    filled = templates.fill(f"~~~\n# Tests\n~~~\n\n{heading}\n\n## End", {"check": "CHECK"})
    assert filled.endswith(f"{heading}\n\nCHECK\n\n## End")
