"""What a set-up, a check or a git hook may reach in a checkout that is lent to it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pdx.config.load import Config
from pdx.sandbox import availability, policy, toolchains
from pdx.sandbox.confinement import Confinement
from pdx.system.files import private_dir
from pdx.workspace import git
from pdx.workspace.clones import reach
from pdx.workspace.clones.loans import Loan
from pdx.workspace.isolation.allotments import Allotment

# The command's environment holds only the box's own with that prefix.
_OURS = ("PDX_*", *git.UNATTENDED)


def of_command(
    config: Config, loan: Loan, theirs: Path, argv: Sequence[str], env: Mapping[str, str]
) -> Confinement:
    """Raises `Unavailable` if the machine gives no sandbox."""
    paths = config.paths
    availability.require(config, os.environ)
    is_scratch = loan.checkout.is_relative_to((paths.data / "landing").resolve())
    cache = policy.cache_dir(paths, git.main_checkout(theirs), "checks" if is_scratch else "runs")
    usual = policy.build(
        config, os.environ, cwd=paths.data, scratch=Path(env["TMPDIR"]), cache=cache
    )
    confinement = reach.of_loan(replace(usual, cwd=loan.checkout), loan, env)
    return with_allotment(confinement, loan, theirs).plus(
        read=_named_programs(argv, theirs, usual.home, paths.data), variables=_OURS
    )


def with_allotment(confinement: Confinement, loan: Loan, theirs: Path) -> Confinement:
    """All that the checkout's variables lead to. An agent there needs it too."""
    allotment = Allotment.take(loan.paths, loan.checkout)
    return confinement.plus(
        read=(allotment.programs, *borrowed(theirs, confinement.home, loan.paths.data)),
        write=[private_dir(allotment.builds)],
    )


def borrowed(theirs: Path, home: Path, data: Path) -> list[Path]:
    """The third-party packages in the person's checkout. The rest of it may hold secrets."""
    found = []
    for folder in _installed(theirs):
        found += [folder, *_installation(folder / "bin", home, data)]
    return found


def _installed(theirs: Path) -> Iterator[Path]:
    with suppress(OSError):
        for entry in sorted(theirs.iterdir()):
            holds_packages = entry.name == "node_modules" or os.path.isfile(entry / "pyvenv.cfg")
            # A tracked one is an agent's to choose, and may be a link to anywhere.
            listed = ("--literal-pathspecs", "ls-files", "--", entry.name)
            if holds_packages and not git.run(theirs, *listed):
                yield entry


def _named_programs(argv: Sequence[str], theirs: Path, home: Path, data: Path) -> Iterator[Path]:
    """The program, if the person's config names it by its full path."""
    program = Path(os.path.normpath(argv[0])) if argv else Path()
    in_repo = program.is_relative_to(theirs) or program.parent.resolve().is_relative_to(theirs)
    if program.is_absolute() and not in_repo:
        yield program
        if (program.parent.parent / "pyvenv.cfg").exists():
            yield from _installation(program.parent, home, data)


def _installation(programs: Path, home: Path, data: Path) -> list[Path]:
    return toolchains.find({"PATH": str(programs)}, home, data) if programs.is_dir() else []
