"""A host that the person's own OpenSSH reaches, with their config, keys and known hosts."""

import math
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from tempfile import TemporaryFile

from pdx import __version__
from pdx.domain.text import one_line
from pdx.remote.carriers import SERVE, Carrier, Finding
from pdx.remote.errors import Refused, Unfit
from pdx.remote.pipes import FilePipe
from pdx.remote.places import Place

# These outrank the person's config. Nobody is there to answer a prompt, and a run must get
# neither their agent nor their screen.
_ALWAYS = (
    *("StrictHostKeyChecking=yes", "ForwardAgent=no", "ForwardX11=no", "ClearAllForwardings=yes"),
    *("RemoteCommand=none", "PermitLocalCommand=no", "ControlMaster=no"),
)
_LAST_WORDS_SECONDS = 1


class Ssh(Carrier):
    def __init__(self, place: Place, env: Mapping[str, str]) -> None:
        self._settings, self._env = place.settings, dict(env)
        self._target = place.settings.target or place.name
        self.directory = place.settings.directory

    def pipe(self, site: str) -> "_SshPipe":
        seconds = math.ceil(min(self._settings.silence_seconds, 30))
        options = ("BatchMode=yes", f"ConnectTimeout={max(seconds, 5)}")
        try:
            argv, program = self.argv(*SERVE, options=options), shlex.quote(self._settings.pdx)
            return _SshPipe(argv, self._env, self.by_hand(site), program)
        except OSError as error:
            raise Refused(
                f"Cannot run ssh: {error.strerror}.", "Install OpenSSH's client."
            ) from None

    def argv(self, *words: str, options: tuple[str, ...] = (), terminal: bool = False) -> list[str]:
        """What runs the far side's `pdx` with these words."""
        program = self._settings.pdx
        program = f"~/{shlex.quote(program[2:])}" if program[:2] == "~/" else shlex.quote(program)
        if "/" not in program:
            # Where pipx and uv put it. A shell that nobody types into rarely looks there.
            program = f"""sh -c 'PATH=$PATH:$HOME/.local/bin; exec "$@"' sh {program}"""
        flags = [word for option in (*_ALWAYS, *options) for word in ("-o", option)]
        flags += ["-t"] if terminal else ["-T"]
        return [*self._ssh(), *flags, "--", self._target, f"{program} {shlex.join(words)}"]

    def make(self, site: str, waiting: Callable[[str], None]) -> None:
        """The whole host is one site, which is always there."""

    def ending(self, site: str) -> None:
        """A machine that does not answer may always come back."""

    def remove(self, site: str) -> None:
        """The machine is not the box's to remove."""

    def by_hand(self, site: str) -> str:
        return shlex.join([*self._ssh(), self._target])

    def examine(self) -> list[Finding]:
        found = shutil.which("ssh", path=self._env.get("PATH"))
        fix = "" if found else "Install OpenSSH's client on this machine."
        return [Finding("ssh", bool(found), found or "It is not on PATH.", fix)]

    def _ssh(self) -> list[str]:
        file = self._settings.ssh_config
        return ["ssh", "-F", os.path.expanduser(file)] if file else ["ssh"]


class _SshPipe(FilePipe):
    def __init__(self, argv: list[str], env: Mapping[str, str], by_hand: str, program: str) -> None:
        (source, stdout), (stdin, sink) = os.pipe(), os.pipe()
        super().__init__(source, sink)
        self._by_hand, self._program = by_hand, program
        self._said = TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                argv, stdin=stdin, stdout=stdout, stderr=self._said, env=env, start_new_session=True
            )
        finally:
            os.close(stdin)
            os.close(stdout)

    def close(self) -> None:
        super().close()
        self._process.terminate()
        try:
            self._process.wait(_LAST_WORDS_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def complaint(self) -> str:
        return refusal.message if (refusal := self.refusal) else _last_words(self._stderr())

    @property
    def refusal(self) -> Refused | None:
        """None unless the machine answered, or ssh's own config is wrong."""
        whole, status = self._stderr(), self._process.returncode
        said, by_hand = _last_words(whole), self._by_hand
        if status in (126, 127):
            fix = f"Install pdx {__version__} there, or give its path as `pdx` of the host."
            return Unfit(f"Cannot run pdx there: {said.rstrip('.')}.", fix)
        # Only ssh's own failures give 255, and a signal here says nothing of the host.
        if status is not None and 0 <= status < 255:
            cause = f"Its pdx, or the login shell, ended with status {status}. {said}".strip()
            return Unfit(cause, f"See that this works: {by_hand} {self._program} --version")
        if "IDENTIFICATION HAS CHANGED" in whole:
            fix = f"Find out why before you trust it: {by_hand}"
            return Refused("Its host key has changed.", fix)
        if "Host key verification failed" in whole:
            fix = f"Check and accept it once, with: {by_hand}"
            return Refused("Its host key is not known.", fix)
        if "Permission denied (" in said or "Too many authentication failures" in said:
            fix = "The box cannot type a password. Put your key there with ssh-copy-id"
            return Refused(said, f"{fix}, and load it here with ssh-add.")
        if "bad configuration" in said.lower() or "Can't open user" in said:
            return Refused(said, "Correct ssh's config, or `ssh_config` of the host.")
        return None

    def _stderr(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_LAST_WORDS_SECONDS)
        size = os.fstat(self._said.fileno()).st_size
        return os.pread(self._said.fileno(), 4000, max(size - 4000, 0)).decode(errors="replace")


def _last_words(said: str) -> str:
    # With a ProxyCommand ssh knows no address, and ends with a line that says so.
    lines = [line for line in said.strip().splitlines() if "UNKNOWN port 65535" not in line]
    return one_line(" ".join(lines[-3:] or said.splitlines()), 600)


carrier = Ssh
