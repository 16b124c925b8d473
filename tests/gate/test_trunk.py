"""Ways to put a commit on trunk past its check, and past a hold. Classified, never run."""


def test_trunk_is_not_set_to_a_commit_unasked(scene):
    setting = ["git fetch . HEAD:main", "git checkout -B main", "git switch -C main topic"]
    others = ["git fetch origin main:main", "git fetch . main:topic", "git switch -C topic main"]
    assert {scene.shell(line).verdict for line in setting} == {"ask"}
    assert {scene.shell(line).verdict for line in others} == {"allow"}
