"""No agent changes a skill by itself. The commands here are classified, and never run."""

from dataclasses import replace

import pytest

from pdx.config.harnesses import gather
from tests.support.gate import GateScene
from tests.support.skills import approve

# DIR is a skill's folder, and SHELF the folder that holds it.
CHANGES = """
echo x >> DIR/SKILL.md
echo x | tee DIR/audience.toml
cd DIR && cat > SKILL.md <<< x
sed -i s/a/b/ SHELF/*/SKILL.md
perl -pi -e s/a/b/ DIR/SKILL.md
cp /tmp/a DIR/scripts/run.sh
cp -r /tmp/a/. SHELF
rsync -a /tmp/a/ DIR/
mv /tmp/a DIR/SKILL.md
mv SHELF /tmp/away
rm DIR/SKILL.md
rm -rf SHELF
ln -sf /tmp/a DIR/SKILL.md
ln DIR/SKILL.md /tmp/twin
ln -s DIR /tmp/door && echo x > /tmp/door/SKILL.md
tar -xf /tmp/a.tar -C SHELF
unzip /tmp/a.zip -d DIR
curl -o DIR/SKILL.md http://127.0.0.1:1/a
dd if=/tmp/a of=DIR/SKILL.md
truncate -s0 DIR/SKILL.md
chmod +x DIR/SKILL.md
patch DIR/SKILL.md /tmp/a.diff
git clone /tmp/a DIR/more
find SHELF/.. -name '*.md' -exec sed -i s/a/b/ {} +
find SHELF -name SKILL.md -delete
find SHELF/../.. -name SKILL.md | xargs sed -i s/a/b/
python3 -c 'open("DIR/SKILL.md", "w").write("x")'
node -e 'require("fs").writeFileSync("DIR/SKILL.md", "x")'
""".strip().splitlines()


@pytest.fixture
def scene(tmp_path):
    return GateScene(tmp_path)


@pytest.fixture(params=["a repo", "global", "the user dir", "dotfiles", "linked shelf"])
def folder(request, scene):
    """A skill's real folder, with the scene's agent at work in each place that could reach it."""
    shelf = scene.paths.skills
    if request.param == "linked shelf":
        (scene.repo / "skills").mkdir()
        shelf.symlink_to(scene.repo / "skills")
    approve(scene.paths, "lint")
    if request.param == "dotfiles":
        (scene.repo / "skills").mkdir()
        (shelf / "lint").symlink_to((shelf / "lint").rename(scene.repo / "skills/lint"))
    elif request.param == "global":
        scene.act_as("pandora", "global")
    elif request.param == "the user dir":
        scene.act_as("war", path=scene.paths.user)
    return (shelf / "lint").resolve()


def test_every_way_to_change_a_skill_waits_for_the_person(scene, folder):
    lines = [it.replace("DIR", str(folder)).replace("SHELF", str(folder.parent)) for it in CHANGES]
    lines.append(f"mkdir {scene.paths.skills}/new")
    assert [line for line in lines if scene.shell(line).verdict == "allow"] == []
    for file in (folder / "SKILL.md", scene.paths.skills / "new/SKILL.md"):
        for tool, argument in gather(lambda each: each.tools.writers):
            assert scene.tool(tool, **{argument: str(file)}).verdict == "ask", tool
        patch = f"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch"
        assert scene.tool("apply_patch", command=patch).verdict == "ask"
    for line in (f"cat {folder}/SKILL.md", "echo x > notes.md", "pdx skill show lint"):
        assert scene.shell(line).verdict == "allow", line


def test_so_does_a_change_to_a_skill_that_a_repo_gives_its_harness(scene):
    homes = (".claude", ".agents", ".codex", ".gemini", ".pi")
    lines = [f"echo x > {each}/skills/lint/SKILL.md" for each in homes]
    assert scene.rules(lines) == dict.fromkeys(lines, "box-config")
    assert scene.shell("cat .claude/skills/lint/SKILL.md > src/skills.md").verdict == "allow"


def test_no_rule_or_approval_lets_an_agent_rewrite_the_history(scene, folder):
    kept = scene.paths.skill_history
    lines = [f"echo x > {kept}/refs/heads/main", f"rm -r {kept}", f"cp -r /tmp/a/. {kept}"]
    lines += [f"git --git-dir={kept} update-ref refs/heads/main main~", f"git -C {kept} gc"]
    lines += [f"GIT_DIR={kept} git commit -m x", f"git --git-dir={kept} config core.bare false"]
    assert scene.rules(lines) == dict.fromkeys(lines, "box-files")
    assert scene.shell("pdx skill rollback lint").rule == "person-only"


def test_what_was_learnt_in_a_local_only_repo_is_kept_from_a_cloud_run(scene):
    private, shelf = scene.home / "code/other", scene.paths.skills
    approve(scene.paths, "theirs", repo=private)
    approve(scene.paths, "ours", repo=scene.repo)
    scene.where = replace(scene.where, local_only={str(private): True})
    lines = [f"cat {shelf}/theirs/SKILL.md", f"grep -r linter {shelf}", f"cat {shelf}/*/SKILL.md"]
    lines.append(f"git --git-dir={scene.paths.skill_history} log -p")
    assert scene.rules(lines) == dict.fromkeys(lines, "local-only")
    assert scene.shell(f"cat {shelf}/ours/SKILL.md").verdict == "allow"
    scene.where = replace(scene.where, is_local=True)
    assert scene.shell(lines[0]).verdict == "allow"
