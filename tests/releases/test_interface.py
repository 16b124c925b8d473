"""Today's commands, keys, routes and JSON fields include those of every release."""

import pytest

from tests.releases import inputs, promises, tour
from tests.releases.promises import RELEASES, broken

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@each_release
@pytest.mark.parametrize("name", inputs.LISTS)
def test_all_that_a_release_accepted_is_still_accepted(release, name):
    assert broken(promises.read(release, name), inputs.LISTS[name]()) == []


def test_every_json_field_of_a_release_is_still_given(box):
    today = tour.take(box)
    for release in RELEASES:
        lost = broken(promises.read(release, "json-fields"), today)
        assert not lost, "\n".join(lost)


@each_release
def test_the_tour_left_out_no_json_command_or_route(release):
    toured = [*promises.read(release, "json-fields"), *promises.read(release, "demo-fields")]
    sources = {path.partition(" $")[0] for path in toured}
    listed = promises.read(release, "commands")
    commands = {name for name, traits in listed.items() if not traits}
    groups = {name.rpartition(" ")[0] for name in commands}
    for command in commands - groups:
        if command.startswith("pithos") or f"{command} --json" in listed:
            assert command in sources
    for route, methods in promises.read(release, "routes").items():
        if route.endswith(".json") or route.startswith("/api/"):
            assert any(f"{method} {route} (200)" in sources for method in methods), route


class TestTheCheckCanFail:
    @each_release
    @pytest.mark.parametrize("name", [*inputs.LISTS, "json-fields", "demo-fields"])
    def test_on_each_list(self, release, name):
        saved = promises.read(release, name)
        last = max(saved)
        assert broken(saved, saved | {"something new": ["optional", "text"]}) == []
        assert broken(saved, {key: saved[key] for key in saved if key != last}) == [
            f"{last} is gone"
        ]

    @pytest.mark.parametrize(
        ("before", "now", "breaks"),
        [
            (["optional", "text"], ["required", "text"], True),
            (["required", "text"], ["optional", "text"], False),
            (["optional", "switch"], ["optional", "text"], True),
            (["repeats", "text"], ["text"], True),
            (["=afk", "=hitl"], ["=afk"], True),
            (["=afk", "=hitl"], ["text"], False),
            (["text"], ["=afk", "=hitl"], True),
            (["GET", "POST"], ["GET"], True),
            (["null", "text"], ["null"], True),
            (["null", "text"], ["text"], False),
        ],
    )
    def test_on_a_changed_trait(self, before, now, breaks):
        assert bool(broken({"name": before}, {"name": now})) == breaks

    def test_on_a_new_input_that_old_callers_do_not_give(self):
        saved = {"pdx add": [], "agents.toml $.rules[]": ["object"]}
        for name in ("pdx add --why", "agents.toml $.rules[].why"):
            assert broken(saved, saved | {name: ["required"]}) == [f"{name} is new, and required"]
        assert broken(saved, saved | {"pdx new": [], "pdx new #1": ["required"]}) == []

    def test_on_a_json_answer(self):
        def fields(task):
            found = {}
            promises.add_fields(found, "$", {"tasks": [task]})
            return found

        saved = fields({"id": "a"})
        assert broken(saved, fields({"id": "b", "new": 1})) == []
        assert broken(saved, fields({"name": "a"})) == ["$.tasks[].id is gone"]
        assert broken(saved, fields({"id": 1})) == ["$.tasks[].id was text; it is number"]

    def test_on_a_flag_that_the_real_command_loses(self, monkeypatch):
        from pdx.cli.framework import tree

        add = tree.root("pdx").get_command(None, "add")
        monkeypatch.setattr(add, "params", [p for p in add.params if "--land" not in p.opts])
        saved = promises.read(RELEASES[0], "commands")
        assert broken(saved, inputs.commands()) == ["pdx add --land is gone"]
