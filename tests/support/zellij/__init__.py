"""The pinned Zellij inside a scratch box, and a window through which a person looks at it."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.harness.pinned import TOOLS, lacking
from tests.support.waiting import wait_until

PROGRAM = TOOLS / "zellij" / "bin" / "zellij"
SETTING = {"supervisor": {"terminal": "zellij"}}
# Each new HOME would spend seconds on compiling the bars.
NO_BARS = 'plugins { tab-bar location="file:/dev/null"; status-bar location="file:/dev/null"; }\n'


def require():
    if not PROGRAM.exists():
        lacking(f"Zellij is not at {PROGRAM}. `make zellij` installs it.")


def install(box, config=NO_BARS):
    """Put Zellij on the box's PATH, with a person's config. The box's own is left alone."""
    folder = box.root / "zellij-bin"
    folder.mkdir(exist_ok=True)
    (folder / "zellij").symlink_to(PROGRAM.resolve())
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"
    box.env["ZELLIJ_SOCKET_DIR"] = f"{box.tmux_dir}/z"
    config_file(box).parent.mkdir(parents=True, exist_ok=True)
    config_file(box).write_text(config)


def config_file(box):
    return box.home / ".config" / "zellij" / "config.kdl"


def uninstall_tmux(box):
    """From the box's PATH. The test's own calls of tmux get it by its full path."""
    tmux, kept = shutil.which("tmux"), []
    rest = box.root / "all-but-tmux"
    rest.mkdir()
    for folder in box.env["PATH"].split(":"):
        if not Path(folder, "tmux").exists():
            kept.append(folder)
            continue
        for name in set(os.listdir(folder)) - {"tmux", *os.listdir(rest)}:
            (rest / name).symlink_to(Path(folder, name))
    box.env["PATH"] = ":".join([*kept, str(rest)])
    box.tmux = lambda *args, check=True: box.run(tmux, "-u", *args, check=check).stdout


def sessions(box):
    """Those that run, and those that Zellij would resurrect."""
    return sorted(box.run("zellij", "ls", "-ns", check=False).stdout.splitlines())


def sockets(box):
    return sorted(each.name for each in Path(box.env["ZELLIJ_SOCKET_DIR"]).glob("*/*"))


def servers(box):
    found = []
    for process in box.processes():
        with suppress(psutil.Error):
            found += [process] if process.cmdline()[1:2] == ["--server"] else []
    return found


class Window:
    """A terminal with a shell in it. tmux plays the terminal, and what runs there cannot tell."""

    def __init__(self, box, name="window"):
        self.box, self.name = box, name
        env = [f"{name}={value}" for name, value in box.env.items()]
        shell = shlex.join(["env", "-i", *env, "PS1=ready> ", "/bin/sh"])
        self._tmux("new-session", "-d", "-s", name, "-x", "200", "-y", "40", shell)

    def keys(self, *keys):
        self._tmux("send-keys", "-t", f"={self.name}:", *keys)

    def enter(self, line):
        self.keys("-l", line)
        self.keys("Enter")

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J", "-t", f"={self.name}:")

    def wait_for(self, text):
        wait_until(lambda: text in self.screen(), what=text, state=self.screen)

    def close(self):
        self._tmux("kill-session", "-t", f"={self.name}")

    def _tmux(self, *args):
        return self.box.tmux("-L", "windows", *args)
