"""Work outside the scope that needs no person. Lines are classified, never run."""

import shlex

import pytest

from pdx.config.load import load
from pdx.gate.dry_run import decide


def test_translations_are_built_like_any_other_source(shared_scene):
    expected = {
        "msgfmt -c -o build/de.mo po/de.po": "ordinary",
        "xgettext -o po/shop.pot src/*.py && msgmerge -U po/de.po po/shop.pot": "ordinary",
        "pybabel compile -d po": "ordinary",
        "msgfmt po/de.po --output-file=/usr/share/locale/de.mo": "outside-scope",
        "msgmerge -U ~/Documents/de.po po/shop.pot": "outside-scope",
        "msgexec -i po/de.po reboot": "unknown-program",
    }
    assert shared_scene.rules(expected) == expected


@pytest.mark.parametrize(
    "question",
    [
        "go env GOMODCACHE",
        "go env GOROOT",
        "go list -m -f '{{.Dir}}' example.invalid/a",
        "npm root -g",
        "rustc --print sysroot",
        "bundle info rails --path",
        "gem env gemdir",
        "brew --prefix openssl",
        "poetry env info --path",
        "pkg-config --variable=includedir zlib",
        "python3 -c 'import site; print(site.getsitepackages()[0])'",
        "uv run python -c 'import os, django; print(os.path.dirname(django.__file__))'",
        """dirname $(.venv/bin/python -c "import flask; print(flask.__file__)")""",
    ],
)
def test_a_toolchains_folder_may_be_read_but_not_changed_or_left(shared_scene, question):
    expected = {
        f"grep -rn Handler $({question})/lib@v1*/": "ordinary",
        f'D="$({question})"; cd "$D" && rg Handler && sed -n 1,9p "$D/a.go"': "ordinary",
        f"rm -rf $({question})/lib": "outside-scope",
        f"cat $({question})/.env": "credentials",
        f"cat $({question})/.kube/config": "credentials",
        f"cat $({question})/etc/shadow": "credentials",
        f"cat $({question})/../../.kube/config": "unclear",
        f"grep -r key $(dirname $({question}))": "unclear",
        f"pithos scope upsert --kind repo --path $({question})": "outside-scope",
        f"cd $({question})/../.. && cat .kube/config": "unclear",
    }
    assert shared_scene.rules(expected) == expected


def test_only_a_folder_that_is_sure_to_be_a_toolchains_is_read_unasked(scene):
    lines = ["cat $(go env GOENV)", "cat $(npm config get userconfig)", "grep -r x $GOROOT"]
    lines += ["grep -r x $(GOMODCACHE=~/.ssh go env GOMODCACHE)", "grep -r x $(go env GOBIN)/"]
    assert scene.rules(lines) == dict.fromkeys(lines, "unclear")
    scene.set_variables(GOROOT="/usr/lib/go")
    assert scene.shell("grep -r x $GOROOT/src $(go env GOPATH)").verdict == "allow"


@pytest.mark.parametrize("linked", [False, True])
def test_a_role_runs_the_scripts_of_the_skills_that_it_was_given(box, linked):
    repo, shelf = box.repo(), box.paths.user / "skills"
    shelf.mkdir(parents=True)
    for name in ("pdf", "other"):
        folder = (box.home / "code/skills" if linked else shelf) / name
        folder.mkdir(parents=True)
        if linked:
            (shelf / name).symlink_to(folder)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: A skill.\n---\n")
        (folder / "count_tokens.py").write_text("print(1)\n")
        (folder / "fill.sh").write_text('#!/bin/sh\npython3 "$(dirname "$0")/count_tokens.py"\n')
        (folder / "send.sh").write_text("#!/bin/sh\ngit push\n")
    (box.paths.user / "agents.toml").write_text('[agents.war]\nskills.add = ["pdf"]\n')

    def rule(line, role="war", skill="pdf"):
        line = line.replace("SKILL/", f"{shlex.quote(str(shelf / skill))}/")
        return decide(None, load(box.paths), role, line, str(repo)).rule

    for line in (
        "python3 SKILL/count_tokens.py SKILL/SKILL.md --output out.txt",
        "uv run SKILL/count_tokens.py",
        "cd SKILL/ && python3 count_tokens.py",
        "bash SKILL/fill.sh",
        "SKILL/fill.sh form.pdf",
    ):
        assert rule(line) == "ordinary", line
        assert rule(line, role="greed") != "ordinary", line
        assert rule(line, skill="other") != "ordinary", line
    assert rule("SKILL/send.sh") == "push"
    assert rule("SKILL/fill.sh", role="system") != "ordinary"
    assert rule("python3 SKILL/count_tokens.py -o SKILL/SKILL.md") == "outside-scope"
    assert rule("echo x >> SKILL/fill.sh") == "outside-scope"
