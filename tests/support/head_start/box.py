"""A box that skips start-up work, for the tests that are not about starting up.

Its daemon, warm server, tmux and agents are all real. Only the helpers `open`, `close` and `add`
differ from a plain Box's, so `box.run("pdx", "open")` is still a first open in a new process.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from pdx.system.files import private_dir
from tests.support.box import Box
from tests.support.store import empty_store

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.head_start.preload"])


class HeadStartBox(Box):
    def open(self, *flags):
        self._copy_store()
        self._pdx("open", "--detach", *flags)

    def close(self):
        self._pdx("close")

    def add(self, title, *flags):
        self._copy_store()
        return super().add(title, *flags)

    def _copy_store(self):
        """Making one would import Alembic and run every migration."""
        if not self.paths.database.exists():
            private_dir(self.paths.data)
            self.paths.database.touch(0o600)
            self.paths.database.write_bytes(empty_store())

    def _pdx(self, *args):
        """Run the command in a fork of a process that has done its imports."""
        # Only a new interpreter runs the `sitecustomize` that a test has put there.
        if "PYTHONPATH" in self.env:
            self.run("pdx", *args)
            return
        with tempfile.NamedTemporaryFile() as output:
            given = ([str(arg) for arg in args], self.env, self.root, output.name)
            command = _FORKS.Process(target=_be_pdx, args=given)
            command.start()
            command.join(120)
            if command.exitcode is None:
                command.kill()
            assert command.exitcode == 0, f"pdx {args}: {Path(output.name).read_bytes()}"


def _be_pdx(args, env, cwd, output):
    from pdx.cli.main import run

    os.environ.clear()
    os.environ.update({name: str(value) for name, value in env.items()})
    os.chdir(cwd)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY), 1)
    os.dup2(1, 2)
    sys.exit(run("pdx", args))
