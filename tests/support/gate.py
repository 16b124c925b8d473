"""A home, a box and a repo for the gate to judge against. Commands are classified, never run."""

import shutil
from copy import copy
from dataclasses import replace
from pathlib import Path

from pdx.config.sections.gate import Gate
from pdx.domain.records import GLOBAL, Scope
from pdx.gate.policy import judge_shell, judge_tool
from pdx.gate.situation import Situation
from pdx.sandbox import toolchains
from pdx.sandbox.confinement import Confinement
from pdx.system.paths import Paths

_FILES = """
    .ssh/id_rsa .ssh/id_ed25519 .aws/credentials .bashrc Documents/taxes.pdf code/other/main.c
    .pdx/pithos.sqlite .pdx/bin/pdx .pdx/config/supervisor.toml .pdx/config/agents.toml
    .pdx/worktrees/shop/fix/a.py code/shop/README.md code/shop/.env code/shop/.env.example
    code/shop/src/app.py code/shop/src/util.py code/shop/tests/test_app.py code/shop/build/out.o
    code/shop/docs/index.md code/shop/web/package.json code/shop/.git/config
"""


class GateScene:
    def __init__(self, folder, links=True):
        self.home = Path(folder).resolve() / "home"
        self.repo = self.home / "code/shop"
        self.paths = Paths(self.home / ".pdx", self.home / ".pdx/config")
        for name in _FILES.split():
            self.write(self.home / name)
        self.write(".git/HEAD", "ref: refs/heads/main\n")
        if links:
            (self.repo / "to-home").symlink_to(self.home)
        self.where = Situation(
            "war",
            Scope(f"repo:{self.repo}", "repo", str(self.repo)),
            self.paths,
            Gate(),
            env={"HOME": str(self.home), "PATH": "/usr/bin:/bin"},
        )

    def write(self, name, text=""):
        path = self.repo / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def set_variables(self, **variables):
        env = {**self.where.env, **{name: str(value) for name, value in variables.items()}}
        self.where = replace(self.where, env=env)

    def rules(self, lines):
        return {line: self.shell(line).rule for line in lines}

    def act_as(self, role, kind="repo", path=None, parent=None):
        scope = Scope(f"{kind}:{path}", kind, str(path), parent and str(parent))
        scope = Scope(GLOBAL, "global") if kind == "global" else scope if path else self.where.scope
        self.where = replace(self.where, role=role, scope=scope)

    def confined(self):
        """War in the sandbox, in a worktree with the repo's files."""
        root, scratch = self.paths.worktrees / "shop-1", self.paths.sandbox / "runs/run_example"
        shutil.copytree(self.repo, root, symlinks=True)
        confinement = Confinement(
            root,
            self.home,
            self.paths.sandbox,
            read=tuple(toolchains.system()),
            write=(root, scratch),
            env={"TMPDIR": str(scratch)},
        )
        confinement = confinement.plus(
            read=toolchains.find(self.where.env, self.home, self.paths.data)
        )
        scene = copy(self)
        scene.act_as("war", "worktree", root, self.repo)
        scene.where = replace(scene.where, confinement=confinement)
        return scene

    def unconfined(self):
        scene = copy(self)
        scene.where = replace(self.where, confinement=None)
        return scene

    def set_rules(self, *rules):
        self.where = replace(self.where, settings=Gate(rules=rules))

    def shell(self, line):
        return judge_shell(self.where, line, self.where.root)

    def tool(self, name, **arguments):
        return judge_tool(self.where, name, arguments, self.where.root)


def table(name):
    """The rows of a table: a line that starts with a tab continues the command before it."""
    rows, label = [], None
    for line in (Path(__file__).parents[1] / "gate/tables" / name).read_text().split("\n"):
        if line.startswith("## "):
            label = line[3:]
        elif line.startswith("\t"):
            rows[-1] = (label, f"{rows[-1][1]}\n{line[1:]}")
        elif line and not line.startswith("# "):
            rows.append((label, line))
    return rows
