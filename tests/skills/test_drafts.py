import pytest

from pdx.config.load import load
from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL, Scope
from pdx.skills import drafts
from tests.support.skills import approve, text


def test_an_approved_skill_goes_to_its_roles_in_its_repo_alone(paths, box):
    shop, other = box.home / "shop", box.home / "shop-2"
    config = load(paths)

    def given(role, kind="repo", path=shop, parent=None):
        scope = Scope(kind, kind, path and str(path), parent and str(parent))
        return [each.name for each in config.agent(role, scope, paths.data).skills]

    approve(paths, "lint", repo=shop)
    approve(paths, "plan", roles=["toil"])
    assert given("war") == given("war", "worktree", paths.worktrees / "a", shop) == ["lint"]
    assert given("war", path=other) == given("war", GLOBAL, None) == given("greed") == []
    assert given("toil") == given("toil", GLOBAL, None) == ["plan"]

    approve(paths, "lint", repo=other)
    assert given("war") == given("war", path=other) == ["lint"]
    box.write_config("skills/lint/audience.toml", 'roles = ["war"]\nrepo = ["~/shop"]\n')
    assert given("war") == given("war", path=other) == []


def test_a_skill_that_agents_toml_names_keeps_its_audience_and_its_own_keys(paths, box):
    mine = "---\nname: My Notes\ndescription: Old.\nallowed-tools: Read\n---\n!`date`\n"
    box.write_config("skills/My Notes/SKILL.md", mine)
    box.write_config("agents.toml", {"skills": {"add": ["My Notes"]}})
    better = mine.replace("Old.", "New.")
    files = drafts.files_of(paths, "My Notes", better, repo="/shop", roles=["war"])
    assert files == {"skills/My Notes/SKILL.md": better}


@pytest.mark.parametrize(
    ("name", "written", "role", "says"),
    [
        ("../lint", text("../lint"), "war", "cannot name a skill"),
        ("lint", "Run the linter.", "war", "has no description"),
        ("lint", text("other"), "war", "needs the line `name: lint`"),
        ("lint", text("lint").replace("name:", "hooks: {}\nname:"), "war", "sets 'hooks'"),
        ("lint", text("lint", "Today is !`date`."), "war", "would run or attach"),
        ("lint", text("lint", "```!\ndate\n```"), "war", "would run or attach"),
        ("lint", text("lint", "See @~/notes.md"), "war", "would run or attach"),
        ("lint", text("lint"), "wat", "Did you mean 'war'"),
    ],
)
def test_a_draft_that_is_more_than_advice_or_would_not_load(paths, name, written, role, says):
    with pytest.raises(Invalid, match=says):
        drafts.files_of(paths, name, written, repo=None, roles=[role])


def test_ordinary_code_in_a_draft_is_no_command(paths):
    written = text("lint", "Avoid `println!` and `dbg!`. Use @pytest.fixture, or mail a@b.example.")
    files = drafts.files_of(paths, "lint", written, repo=None, roles=["war"])
    assert files["skills/lint/SKILL.md"] == written
