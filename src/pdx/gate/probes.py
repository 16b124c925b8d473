"""The few questions that only another program can answer. An ordinary call asks none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.domain.errors import PdxError
from pdx.gate.budget import TooMuch, past

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement
    from pdx.system.commands import Finished

_MOST = 20
_SECONDS = 5


class Probes:
    """Those of one call. They get the run's environment, never what the line sets."""

    def __init__(self, env: Mapping[str, str], confinement: "Confinement | None" = None) -> None:
        self._env = env
        self._confinement = confinement
        self._answers: dict[tuple[str | None, ...], Finished | None] = {}
        self._silent: set[str] = set()

    def run(self, *argv: str, cwd: str | None = None) -> "Finished | None":
        """None if the program is missing or hangs. One that hung is not asked again."""
        from pdx.system import commands

        key = (cwd, *argv)
        if key not in self._answers and argv[0] not in self._silent:
            # Their time is not this process's, so the budget does not see it.
            if len(self._answers) >= _MOST:
                raise TooMuch(past(f"{_MOST} questions to other programs"))
            self._answers[key] = None
            try:
                self._answers[key] = self._run(argv, cwd)
            except commands.TimedOut:
                self._silent.add(argv[0])
            except PdxError:
                pass
        return self._answers.get(key)

    def _run(self, argv: Sequence[str], cwd: str | None) -> "Finished":
        from pdx.system import commands

        if not (theirs := self._confinement):
            return commands.run(argv, timeout=_SECONDS, cwd=cwd, env=self._env)
        from pdx.sandbox.entering import confine

        # The run wrote the files that git would read.
        offline = replace(theirs, cwd=Path(cwd or theirs.cwd), network="none")
        confined = confine(offline, argv, self._env)
        return commands.run(confined.argv, timeout=_SECONDS, env=confined.env)

    def output(self, *argv: str, cwd: str | None = None) -> str:
        done = self.run(*argv, cwd=cwd)
        return done.stdout.strip() if done and not done.status else ""
