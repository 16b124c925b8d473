"""Working out a confined run's harness home, making it, and clearing it once the run is over."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pdx.harness import logs, run_facts
from pdx.harness.homes import logins, programs
from pdx.harness.homes.plan import Home
from pdx.harness.protocol import Assignment, Harness, Needs
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import RunFiles

_LONGEST_HEADING = 1 << 16


def outside(assignment: Assignment, env: Mapping[str, str]) -> dict[str, str]:
    """A run's variables, less whatever leads to files that a confined run can have written."""
    is_theirs = _writable(assignment)
    search = env.get("PATH", os.defpath).split(os.pathsep)
    kept = {
        name: value
        for name, value in env.items()
        if name == "HOME" or not any(place in value for place in is_theirs)
    }
    safe = (each for each in search if os.path.isabs(each) and not f"{each}/".startswith(is_theirs))
    return kept | {"PATH": os.pathsep.join(safe)}


def _writable(assignment: Assignment) -> tuple[str, ...]:
    places = [assignment.paths.data / name for name in ("worktrees", "checkouts")]
    if assignment.scope.kind == "worktree":
        cwd = assignment.cwd
        places += [next((at for at in (cwd, *cwd.parents) if os.path.lexists(at / ".git")), cwd)]
    return tuple(f"{each}/" for place in places for each in (place, place.resolve()))


def plan(
    harness: Harness,
    assignment: Assignment,
    argv: Sequence[str],
    env: Mapping[str, str],
    helpers: Sequence[str] = (),
) -> tuple[Home, Needs]:
    """`env` is what `outside` gave. `helpers` are more programs that it starts."""
    home, agent = Home(assignment.files, env), assignment.agent
    harness.furnish(home, assignment, env)
    home.reach(agent.harness.server or "")
    if assignment.distrusts_project:
        home.notes.append("Its worktree's harness settings were changed there, so it loads none.")
    for program in (argv[0], *helpers):
        home.read += programs.files(program, env)
    # The files that the person's arguments name, such as a script or an extension.
    for word in agent.harness.argv:
        if os.path.isabs(named := word.rpartition("=")[2]):
            home.read += programs.files(named, env)
    if harness.declaration.program:
        home.serve(map(asdict, agent.mcp_servers.values()))
        for skill in agent.skills:
            home.show(skill)
    variables = [name for name in dict.fromkeys(home.variables) if name in env]
    # Such as a client's certificate.
    home.read += [Path(env[name]) for name in variables if _is_file(env[name])]
    theirs = _writable(assignment)
    read = (each for each in dict.fromkeys(home.read) if not f"{each}/".startswith(theirs))
    return home, Needs(
        read=tuple(filter(os.path.exists, read)),
        write=(home.folder,),
        variables=tuple(variables),
        hosts=tuple(dict.fromkeys(home.hosts)),
    )


def _is_file(value: str) -> bool:
    return os.path.isabs(value) and os.path.isfile(value)


def make(kind: str, home: Home) -> None:
    private_dir(home.folder)
    for name, content in home.copies.items():
        private_dir((home.folder / name).parent)
        write_atomic(home.folder / name, content)
    for name, target in home.links.items():
        private_dir((home.folder / name).parent)
        (home.folder / name).symlink_to(target)
    if home.conversation:
        _carry_on(*home.conversation, home.heading)
    if home.loan.source or home.loan.helpers:
        logins.begin(home.files, kind, home.loan, home.outside)


def _carry_on(earlier: Path, own: Path, heading: Mapping[str, str]) -> None:
    """Each run writes only its own transcript, so it starts from a copy."""
    beside, own_beside = earlier.with_suffix(""), own.with_suffix("")
    more = {file: own_beside / file.relative_to(beside) for file in logs.files_under(beside)}
    for file, target in {earlier: own, **more}.items():
        try:
            source = logs.open_log(file)
        except OSError:
            # Without its transcript the harness says that it cannot resume, as it would outside.
            continue
        private_dir(target.parent)
        with source, target.open("xb") as copy:
            if heading and target == own:
                copy.write(_headed(source.readline(_LONGEST_HEADING), heading))
            shutil.copyfileobj(source, copy)


def _headed(line: bytes, heading: Mapping[str, str]) -> bytes:
    record = logs.parse(line)
    changed = {key: value for key, value in heading.items() if record.get(key, value) != value}
    return json.dumps(record | changed).encode() + b"\n" if changed else line


def clear(files: RunFiles) -> None:
    """The login and the copies of settings go. The transcripts, which are in folders, stay."""
    run_facts.clear(files, "login")
    with suppress(OSError), os.scandir(files.harness_home) as entries:
        for entry in entries:
            with suppress(OSError):
                os.unlink(entry.path)
