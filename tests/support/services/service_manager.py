"""A scripted `systemctl --user` and `launchctl`, which really run what the installed file says."""

import os
import plistlib
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

# A variable stands for the scope, which all that the command starts is in.
_SYSTEMD_RUN = """\
#!/bin/sh
[ -e "$HOME/no-scopes" ] && exit 1
[ "$1 $2" = "--user --scope" ] || exit 1
while [ "${1#--}" != "$1" ]; do shift; done
IN_ITS_OWN_SCOPE=1 exec "$@"
"""


def install(box, program):
    """Put it first on the box's PATH."""
    folder = box.root / "manager"
    folder.mkdir()
    run = shlex.join([sys.executable, "-P", __file__, program])
    (folder / program).write_text(f'#!/bin/sh\nexec {run} "$@"\n')
    (folder / program).chmod(0o700)
    if program == "systemctl":
        (folder / "systemd-run").write_text(_SYSTEMD_RUN)
        (folder / "systemd-run").chmod(0o700)
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"


def _definition(home):
    for plist in home.glob("Library/LaunchAgents/*.plist"):
        agent = plistlib.loads(plist.read_bytes())
        return agent["ProgramArguments"], agent["EnvironmentVariables"]
    [unit] = home.glob(".config/systemd/user/*.service")
    lines = [line.replace("%%", "%").partition("=") for line in unit.read_text().splitlines()]
    [argv] = [shlex.split(value) for key, _, value in lines if key == "ExecStart"]
    env = [shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment"]
    return [argv[0].removeprefix(":"), *argv[1:]], dict(env, INVOCATION_ID="1")


def _running(file):
    try:
        pid, born = file.read_text().split()
        process = psutil.Process(int(pid))
        same = str(process.create_time()) == born
        return process.pid if same and process.status() != psutil.STATUS_ZOMBIE else 0
    except (OSError, psutil.Error):
        return 0


def main(program, *args):
    home = Path(os.environ["HOME"])
    loaded, leaving = home / "loaded", home / "leaving"
    verb = args[program == "systemctl"]
    if (home / "no-bus").exists():
        sys.exit("Failed to connect to bus")
    if verb in ("print", "bootout", "kickstart") and not loaded.exists():
        sys.exit("Could not find service")
    if verb == "bootout":
        # It returns at once. The job is listed once more after its process has ended.
        leaving.touch()
        if pid := _running(loaded):
            os.kill(pid, signal.SIGTERM)
    elif leaving.exists():
        if verb in ("bootstrap", "kickstart"):
            sys.exit("Bootstrap failed: 5: Input/output error")
        if verb == "print" and not _running(loaded):
            leaving.unlink()
            loaded.unlink()
    if verb in ("stop", "restart") and (pid := _running(loaded)):
        os.kill(pid, signal.SIGTERM)
        while _running(loaded):
            time.sleep(0.02)
    if verb in ("start", "restart", "bootstrap", "kickstart") and not _running(loaded):
        argv, env = _definition(home)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        daemon = subprocess.Popen(argv, env=env, cwd="/", start_new_session=True, **quiet)
        loaded.write_text(f"{daemon.pid} {psutil.Process(daemon.pid).create_time()}")
    if verb == "show" or (verb == "print" and _running(loaded)):
        print(f"{'MainPID=' if verb == 'show' else 'pid = '}{_running(loaded)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
