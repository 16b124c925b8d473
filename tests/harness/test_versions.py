import json
from pathlib import Path

import pytest

from pdx.config.harnesses import declared
from pdx.doctor import examine
from pdx.domain.harnesses import dotted
from pdx.harness import versions

PINS = Path(__file__).parents[2] / "scripts" / "harnesses"
CLAUDE = declared()["claude"]


def install(box, script):
    """A `claude` that counts its calls."""
    draft = box.root / "draft"
    draft.write_text(f'#!/bin/sh\necho "$@" >> "$HOME/calls"\n{script}\n')
    draft.chmod(0o755)
    return str(draft.replace(box.root / "claude"))


def calls(box):
    return len((box.home / "calls").read_text().splitlines())


@pytest.mark.parametrize("kind", ["claude", "pi"])
def test_the_declared_versions_are_the_ones_that_the_tests_install(kind):
    each = declared()[kind]
    for folder, version in ((PINS, each.tested_version), (PINS / "oldest", each.oldest_version)):
        pins = json.loads((folder / "package.json").read_text())["dependencies"]
        assert pins[each.install.split()[-1]] == dotted(version)


@pytest.mark.parametrize(
    ("script", "version"),
    [
        ("echo '2.1.295 (Claude Code)'", (2, 1, 295)),
        ("echo 2.10.0 >&2", (2, 10, 0)),
        ("echo 'Now using node v1.2.3'; echo '2.1.300 (Claude Code)'", (2, 1, 300)),
        ("echo claude v3.0.0-beta.1", (3, 0, 0)),
        ("echo nightly", None),
        ("echo 1.0.0; exit 64", None),
    ],
)
def test_a_launch_asks_a_program_for_its_version_once(box, script, version):
    path = install(box, script)
    assert [versions.for_launch(CLAUDE, path, box.env) for _ in range(3)] == [version] * 3
    assert calls(box) == 1


def test_a_replaced_program_is_asked_again(box):
    versions.for_launch(CLAUDE, install(box, "echo 2.1.300"), box.env)
    with pytest.raises(versions.Outdated, match=r"claude 2\.1\.294 at .* needs 2\.1\.295 .* npm"):
        versions.for_launch(CLAUDE, install(box, "echo 2.1.294"), box.env)


def test_an_upgrade_behind_an_unchanged_shim_ends_the_refusal(box):
    path, real = install(box, 'cat "$HOME/real"'), box.home / "real"
    real.write_text("2.0.999")
    with pytest.raises(versions.Outdated):
        versions.for_launch(CLAUDE, path, box.env)
    real.write_text("2.1.300")
    assert versions.for_launch(CLAUDE, path, box.env) == (2, 1, 300)


@pytest.mark.parametrize(
    ("printed", "status", "words"),
    [
        ("2.1.294", "fail", ["claude 2.1.294", "2.1.295 or later", "npm install"]),
        ("2.1.295", "ok", ["claude 2.1.295"]),
        (dotted(CLAUDE.tested_version), "ok", []),
        ("9.0.0", "warn", [f"newer than {dotted(CLAUDE.tested_version)}", "pdx doctor --prove"]),
        ("nightly", "warn", ["unknown version", "pdx doctor --prove"]),
    ],
)
def test_doctor_places_a_version_between_the_floor_and_the_tested_one(box, printed, status, words):
    install(box, f"echo {printed}")
    env = {**box.env, "PATH": f"{box.root}:{box.env['PATH']}"}
    (check,) = (each for each in examine(box.paths, env, bool) if each.name == "harness")
    assert check.status == status
    assert [each for each in words if each not in f"{check.detail} {check.fix}"] == []
