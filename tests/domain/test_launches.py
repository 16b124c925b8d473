import pytest

from pdx.domain.launches import logical_name
from pdx.domain.records import Scope
from pdx.domain.roles import Role

SESSION = "0123abcd-0000-4000-8000-000000000000"


@pytest.mark.parametrize(
    ("kind", "path", "slug"),
    [
        ("global", None, "global"),
        ("repo", "/home/me/code/my.app", "repo-code-my-app"),
        ("repo", "/home/me", "repo-home"),
        ("worktree", "/home/mean/#{x}: é", "worktree-home-mean-x"),
        ("repo", "/" + "a" * 500 + "z", "repo-" + "a" * 79 + "z"),
    ],
)
def test_a_name_tells_role_and_scope_in_safe_characters(kind, path, slug):
    name = logical_name(Role("greed", "hitl", (), ()), Scope("id", kind, path), SESSION, "/home/me")
    assert name == f"pdx--greed__{slug}--0123abcd"


def test_a_resident_role_has_one_name():
    pandora = Role("pandora", "hitl", (), (), resident=True)
    assert logical_name(pandora, Scope("global", "global"), SESSION, "/") == "pdx--pandora"
