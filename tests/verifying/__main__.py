"""Writes ten changes for a reader to judge as Doubt: python -m tests.verifying FOLDER

FOLDER/cases/NAME has her system prompt, her first message and her checkout, as a box makes them.
Give the reader only FOLDER/cases. The answers are in FOLDER/labels.json.
"""

import argparse
import json
import os
import random
import tomllib
from contextlib import closing, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from pdx.cli.framework.reference import command_reference
from pdx.harness import first_message, prompt
from pdx.harness.protocol import Assignment
from pdx.store import claims
from pdx.store.records import scopes, tasks
from tests.support.box import Box
from tests.support.repos.workspace import WorkspaceDriver

CHANGES = tomllib.loads(Path(__file__).with_name("changes.toml").read_text())["changes"]


def write_case(box, change, folder):
    driver = WorkspaceDriver(box)
    with closing(driver.store):
        driver.configure(verify=True, check=["python", "-B", "-m", "unittest"])
        _commit(box, driver.repo, change["before"], "Add the first version")
        work = driver.add(change["title"], body=change["request"], land=True)
        war, worktree = driver.claim(work.task), driver.worktree(work.task)
        _commit(box, worktree.path, change["after"], change["title"])
        with driver.store.write() as tx:
            held_by = (war, work.task.id, tasks.get(tx, work.task.id).fencing_token)
            claims.complete(tx, *held_by, claims.report(tx, *held_by, "report", change["report"]))
        # Hope queues her task only if the check passes.
        driver.land(work.land)
        task = driver.ready("verify")
        run_id = driver.claim(task)
        with driver.store.read() as tx:
            scope = scopes.get(tx, task.scope_id)
        config, repo = driver.config, folder / "repo"
        agent = config.agent("doubt", scope, repo)
        hers = Assignment(box.paths, agent, "afk", scope, repo, "verify", run_id, "", hooked=True)
        box.git(box.root, "clone", "-q", "--branch", worktree.branch, driver.repo, repo)
        (folder / "prompt.md").write_text(prompt.render(hers, config, command_reference()))
        (folder / "task.md").write_text(first_message.compose(driver.store, config, hers))


def _commit(box, repo, files, subject):
    for name, text in files.items():
        file = repo / name
        file.parent.mkdir(exist_ok=True)
        if file.exists() and not text:
            file.unlink()
        else:
            file.write_text(text)
    box.git(repo, "add", "--all")
    box.git(repo, "commit", "-qm", subject)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.verifying", description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist yet")
    out = parser.parse_args().folder.resolve()
    if out.exists():
        parser.error(f"{out} exists. Name a new folder.")
    labels = {}
    for number, change in enumerate(random.sample(CHANGES, len(CHANGES)), 1):
        name = f"case-{number:02}"
        with TemporaryDirectory() as root:
            box = Box(Path(root).resolve())
            Path(box.tmux_dir).rmdir()
            # Hope runs in this process.
            with patch.dict(os.environ, box.env, clear=True), redirect_stdout(None):
                write_case(box, change, out / "cases" / name)
        labels[name] = {key: change[key] for key in ("label", "kind", "why")}
    (out / "labels.json").write_text(json.dumps(labels, indent=2) + "\n")
    print(f"Give the reader {out / 'cases'}. The answers are in {out / 'labels.json'}.")


if __name__ == "__main__":
    main()
