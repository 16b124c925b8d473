"""PANDORA.md must be enough to reconfigure the box from."""

import re
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from pdx.config.agents.schema import AgentsFile, ArtifactsFile
from pdx.config.files.toml_file import TomlFile
from pdx.config.sections import every_section
from pdx.config.seed import reference, seed
from pdx.recipes.model import parse

EXAMPLES = re.findall(r"(?ms)^```toml\n(.*?)^```", reference())
MODELS = [AgentsFile, ArtifactsFile, *every_section().values()]


def keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from keys(field.annotation)
    for argument in get_args(annotation):
        yield from keys(argument)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_loads(user, example):
    name = example.split()[1]
    user.write(name, example)
    for file in re.findall(r'"([\w/-]+\.md)"', example):
        user.write(file, "Text.")
    for skill in tomllib.loads(example).get("skills", []):
        user.write(f"skills/{skill}/SKILL.md", "Text.")
    config = user.load()
    if name.startswith("recipes/"):
        assert parse(TomlFile(name, example), config.rules.capabilities).steps
    else:
        assert user.paths.user / name in config.sources


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_every_key_is_documented(model):
    prose = re.sub(r"(?ms)^```.*?^```", "", reference())
    quoted = re.findall(r"`([^`\n]+)`", prose) + re.findall(r"(?m)^\[.*\]$", "".join(EXAMPLES))
    documented = {word for span in quoted for word in re.findall(r"\w+", span)}
    assert set(keys(model)) - documented == set()
    assert getattr(model, "table", "") in reference()


def test_the_table_of_roles_is_true(user):
    for role in list(user.load().rules.roles.values())[1:]:
        cells = [role.name, role.mode, ", ".join(role.claims), ", ".join(role.enqueues)]
        assert f"| {' | '.join(cells)} |" in reference()


def test_the_scaffold_changes_nothing_and_loads_when_uncommented(user):
    bare = user.load().settings
    seed(user.paths)
    assert user.load().settings == bare
    for file in user.paths.user.glob("*.toml"):
        file.write_text(re.sub(r"(?m)^# (\[.*|\w+ = .*)", r"\1", file.read_text()))
    assert user.agent("pandora").harness.model == "opus"
    assert user.load().artifact_rules[0].required


def test_the_page_in_docs_is_up_to_date(box):
    script = Path(__file__).parents[2] / "scripts" / "generate_config_docs.py"
    box.run(sys.executable, script, "--check")
