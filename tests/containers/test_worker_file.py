"""The worker's Containerfile, as far as it can be tried with no image."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def libraries(extras):
    recipe = (ROOT / "containers" / "Containerfile.worker").read_text().replace("\\\n", "")
    assert "\nARG EXTRAS=\n" in recipe
    listing = re.search(r"python3( -c .*?)</source/pyproject.toml", recipe)[1]
    argv = ["/bin/sh", "-c", f'"$0" {listing} <pyproject.toml', sys.executable]
    done = subprocess.run(argv, cwd=ROOT, env={"EXTRAS": extras}, capture_output=True, check=True)
    return set(re.findall(r"^[\w-]+", done.stdout.decode(), re.MULTILINE))


def test_an_image_gets_the_extras_that_it_is_built_with():
    usual = libraries("")
    assert "pydantic" in usual
    assert libraries("acp discord") ^ usual == {"agent-client-protocol", "discord-py"}
