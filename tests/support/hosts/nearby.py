"""An SSH host that needs no server: a stand-in `ssh` runs its commands on this machine."""

import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.hosts.far import FarHost

STAND_IN = Path(__file__).with_name("stand_in_ssh.py")


class Nearby(FarHost):
    """It changes the box's PATH, so make it before the box opens. A box can have several."""

    ssh = ("ssh",)

    def __init__(self, box, name="far"):
        super().__init__(box, name)
        self.set_env(SHELL="/bin/sh")
        known = box.root / "nearby"
        if not known.exists():
            (known / "bin").mkdir(parents=True)
            (ssh := known / "bin" / "ssh").write_text(
                f'#!/bin/sh\nexec "{sys.executable}" -IS "{STAND_IN}" "{known}" "$@"\n'
            )
            ssh.chmod(0o755)
            box.env["PATH"] = f"{ssh.parent}:{box.env['PATH']}"
        (known / f"{name}.host").symlink_to(self.root)

    def cut(self):
        """Its connections end at once, and no new one is made."""
        (self.root / "cut").touch()
        for process in self.box.processes():
            with suppress(psutil.Error):
                words = process.cmdline()
                if str(STAND_IN) in words and words[words.index("--") + 1] == self.name:
                    process.send_signal(signal.SIGUSR1)

    def mend(self):
        (self.root / "cut").unlink()

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def destroy(self):
        (self.root / "cut").touch()
        self.reboot()
        super().destroy()
