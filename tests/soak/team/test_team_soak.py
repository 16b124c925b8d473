"""A short team soak, and proof that each of its checks can fail."""

import pytest

from tests.soak.team import checks
from tests.soak.team.soak import Change, TeamSoak


@pytest.mark.timeout(900)
def test_a_short_team_soak(box):
    report = TeamSoak(box, changes=12, seed=1).run()

    assert report.complaints == []
    assert report.figures["their endings"]["done"] >= 11
    assert report.figures["mends"] >= 5
    assert report.figures["killed"].keys() == {"hope", "daemon"}
    assert report.figures["red trunks"] == 1


class TestEachCheckCanFail:
    @pytest.fixture
    def soak(self, box):
        box.run("pdx", "init")
        made = TeamSoak(box, changes=0, seed=1)
        for person in made.people:
            person.commit()
            person.scribble()
        assert not any(checks.all_of(made).values())
        return made

    def land(self, soak, name, task="task_a"):
        """As a faulty Hope might."""
        clone = soak.teammate.clone
        (clone / name).parent.mkdir(exist_ok=True)
        (clone / name).write_text(soak.teammate.tip())
        script = f"git add . && git commit -qm Land -m 'Pdx-Task: {task}' && git push -q"
        soak.box.run("sh", "-c", script, cwd=clone)

    def test_a_commit_that_was_not_checked_or_is_not_sound(self, soak):
        self.land(soak, "fine")
        assert "never passed" in checks.unchecked_commits(soak)[0]
        self.land(soak, "uses/1")
        soak.passes.write_text(soak.teammate.git("rev-list", "main"))
        assert ["not sound" in each for each in checks.unchecked_commits(soak)] == [True]

    def test_a_change_that_is_missing_or_there_twice(self, soak):
        soak.changes.append(Change(1, "good", soak.shared, "task_a"))
        assert "landed 0 times" in checks.lost_or_doubled_changes(soak)[0]
        self.land(soak, "changes/1")
        assert checks.lost_or_doubled_changes(soak) == []
        self.land(soak, "changes/1")
        assert "landed 2 times" in checks.lost_or_doubled_changes(soak)[0]

    def test_a_private_commit_that_is_pushed_or_comes_back(self, soak, box):
        box.git(soak.shared, "push", "origin", "main")
        person = soak.people[1]
        person.acts += 1
        person.amend()
        box.git(soak.solo, "merge", "--no-edit", *person.amended_away)
        pushed, files, back = checks.private_commits_that_left(soak)
        assert ("remote has" in pushed, "files" in files, "is back" in back) == (True,) * 3

    def test_a_branch_or_a_tag_that_moves(self, soak, box):
        box.git(soak.solo, "tag", "--force", "start")
        box.git(soak.shared, "push", "origin", "start")
        assert len(checks.other_refs_that_moved(soak)) == 2

    def test_a_file_that_is_lost_or_a_checkout_that_is_out_of_step(self, soak, box):
        (soak.solo / "mine/untracked-0").write_text("overwritten")
        box.git(soak.shared, "update-ref", "refs/heads/main", "main^")
        said = "\n".join(checks.harm_to_the_persons_files(soak))
        assert "mine/0 is not on main" in said
        assert "not as they left it" in said
        assert "changes that are not theirs" in said

    def test_two_alerts_for_one_cause(self, soak, box):
        soak.red_trunks = 1
        title = f"origin/main fails its own check in {soak.shared}"
        for count in (1, 2):
            task = box.add(title)
            box.sql("INSERT INTO repair_alerts VALUES (?, 'landing_waits', NULL, '')", task)
            assert len(checks.needless_alerts(soak)) == count - 1
