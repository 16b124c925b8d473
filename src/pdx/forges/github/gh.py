"""Carries requests to GitHub through `gh api`. The box never reads gh's token."""

import os
import re
import shlex
from contextlib import suppress
from urllib.parse import urlsplit

from pdx.config.sections.limits import Limits
from pdx.domain.errors import ProcessError
from pdx.domain.text import one_line
from pdx.forges import transport
from pdx.forges.errors import BadLogin
from pdx.forges.transport import Reply
from pdx.system import commands

_UNATTENDED = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
# These would put colour or a trace of each request into what gh prints.
_NOISY = ("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG")
_ANSWER = re.compile(r"HTTP/[\d.]+ (\d{3})[^\n]*\n((?:[^\r\n]+\r?\n)*)\r?\n")
_NOT_LOGGED_IN = 4


class Gh:
    def __init__(self, site: str, limits: Limits) -> None:
        self._site = site
        self._host = urlsplit(site).hostname or ""
        self._limits = limits

    def send(self, method: str, path: str, body: bytes | None) -> Reply:
        flags = ["--include", "--method", method, *(["--input", "-"] if body else [])]
        limit = self._limits.forge_reply_bytes
        try:
            done = self._run([*self._api(path), *flags], body, limit)
        except commands.TimedOut:
            raise transport.too_slow(self._site, self._limits.forge_seconds) from None
        except commands.TooMuchOutput:
            raise transport.too_large(self._site, limit) from None
        except ProcessError as error:
            fix = "Install it from https://cli.github.com, and log in."
            title = f"The box needs gh to reach {self._site}"
            raise BadLogin(title, f"{error.message} {fix}", self._log_in) from None
        # It also fails when GitHub says no, and then repeats that after its own name.
        is_cut_off = done.status != 0 and not done.stderr.startswith("gh: ")
        if (answer := _ANSWER.match(done.stdout)) and not (is_cut_off and answer[1] < "300"):
            pairs = (line.partition(":") for line in answer[2].splitlines())
            headers = {name.lower(): value.strip() for name, _, value in pairs}
            return Reply(int(answer[1]), headers, _bytes(done.stdout[answer.end() :]))
        said = f"gh said: {one_line(done.stderr or done.stdout, 500)}"
        if done.status == _NOT_LOGGED_IN or "gh auth login" in done.stderr:
            raise self.bad_login(said)
        raise (transport.unreachable if done.status else transport.unreadable)(self._site, said)

    def end_of(self, path: str, size: int) -> bytes:
        # Through tail, so that a log of any length takes no memory of ours.
        argv = ["sh", "-c", '"$@" | tail -c "$0"', str(size), *self._api(path)]
        with suppress(ProcessError):
            done = self._run(argv, None, 2 * size)
            return b"" if done.stderr else _bytes(done.stdout)
        return b""

    def bad_login(self, said: str) -> BadLogin:
        return BadLogin(
            f"gh is not logged in to {self._site}",
            f"{said}\n\nLog in. If the box was opened with a token in a variable such as GH_TOKEN, "
            "gh uses that: correct it, then run `pdx daemon restart`.",
            self._log_in,
        )

    @property
    def _log_in(self) -> str:
        return f"gh auth login --hostname {shlex.quote(self._host)}"

    def _api(self, path: str) -> list[str]:
        return ["gh", "api", path, "--hostname", self._host]

    def _run(self, argv: list[str], stdin: bytes | None, limit: int) -> commands.Finished:
        env = {name: value for name, value in os.environ.items() if name not in _NOISY}
        seconds = self._limits.forge_seconds
        return commands.run(
            argv, timeout=seconds, cwd="/", env=env | _UNATTENDED, stdin=stdin, limit=limit
        )


def _bytes(output: str) -> bytes:
    return output.encode(errors="surrogateescape")
