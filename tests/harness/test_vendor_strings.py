"""No vendor's string stands in the source outside that vendor's folder."""

import re
from pathlib import Path

import pytest

import pdx
from pdx.config.harnesses import declared

SOURCE = Path(pdx.__file__).parent
VENDORS = {kind: each for kind, each in declared().items() if each.program}
PROVIDERS = "anthropic|openai|openrouter|gemini"
EXCEPTIONS = {
    # The gate also guards against agents that the box has no harness for.
    "gate/programs/box.py": {"gemini"},
    # It imports one vendor's files, whatever harness the role then runs on. Its help says whose.
    "cli/pdx/role/add.py": {"Claude", "claude"},
}


def own_words(vendor):
    """Its names, and what it declares that could not also be plain English."""
    parts = (vendor.variables, vendor.files, vendor.errors)
    listed = [word for part in parts for words in part for word in words if isinstance(word, str)]
    listed += [*vendor.tools.harmless, *dict(vendor.tools.writers), *vendor.own_prompt_marks]
    listed += [*vendor.tools.path_arguments, *vendor.tools.everywhere_arguments]
    listed += [name for pair in vendor.tools.edit_arguments for name in pair]
    odd = [word for word in listed if re.search(r"[a-z][A-Z]|[A-Z]{4}|\w[_./-]\w", word)]
    return [vendor.kind, vendor.program, vendor.package, *odd]


WORDS = "|".join(re.escape(word) for each in VENDORS.values() for word in own_words(each))
PATTERN = re.compile(rf"(?<![a-z])({WORDS}|{PROVIDERS})(?![a-z])", re.IGNORECASE)
# Names that are also plain words count only as a whole string, such as "Read" or "fagent".
TOOLS = [
    name
    for tools in (each.tools for each in VENDORS.values())
    for name in (*tools.shells, *tools.readers, *tools.searchers, *dict(tools.writers))
    if not name.islower()
]
# "command" is the box's own kind, and its word for much else.
QUOTED = re.compile('"({})"'.format("|".join([*TOOLS, *declared().keys() - {"command"}])))


def found_in(text):
    return {*PATTERN.findall(text), *QUOTED.findall(text)}


def test_no_vendors_string_stands_outside_its_folder():
    found = {}
    # This skips `resources`, whose reference and scaffold tell people about each harness.
    for file in SOURCE.rglob("*.py"):
        name = file.relative_to(SOURCE)
        at_home = name.parts[0] == "harness" and name.parts[1] in declared().keys() - {"command"}
        # The table of moved names has to spell the old modules.
        if not at_home and str(name) != "compat/moved.py":
            found[str(name)] = found_in(file.read_text())
    assert {name: words for name, words in found.items() if words} == EXCEPTIONS


@pytest.mark.parametrize("kind", VENDORS)
def test_no_vendor_is_named_in_anothers_folder(kind):
    # After a hyphen it is part of a provider's name, as in openai-codex.
    others = re.compile(rf"(?<!-)\b({'|'.join(VENDORS.keys() - {kind})})\b", re.IGNORECASE)
    files = [file for file in (SOURCE / "harness" / kind).iterdir() if file.is_file()]
    assert [file.name for file in files if others.search(file.read_text())] == []


@pytest.mark.parametrize(
    ("text", "caught"),
    [
        ('env.get("CLAUDECODE")', True),
        ("# Pi exits 0", True),
        ('name == "notebookedit"', True),
        ('"error_max_budget_usd" in detail', True),
        ('edit.get("oldText") or edit.get("file_path")', True),
        ('judge_tool(where, "Read", arguments)', True),
        ('kind == "fagent"', True),
        ("# Read the file, then write it.", False),
        ("a pipe, a pid and an API", False),
    ],
)
def test_the_search_finds_a_vendors_words_and_no_others(text, caught):
    assert bool(found_in(text)) == caught
