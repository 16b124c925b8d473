"""Programs that find and signal processes. A run may stop what it started."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from pdx.gate.call import Call, Options, options
from pdx.gate.programs.registry import knows
from pdx.gate.shell.state import JOB, known

if TYPE_CHECKING:
    from psutil import Process

_LOOKUP = re.compile(
    r"^(p?grep|pidof|awk|lsof) .*(pdx|tmux|zellij|pithos)"
    r"|daemon(_pid|\.lock)|^pdx daemon|^tmux .*pid"
)
# What the box's own processes are called.
_OWN = (
    *("tmux: server", "tmux", "zellij"),
    *("pdx", "pdx daemon run", "pithos", "python", "python3", "pandora"),
)
# Patterns that mean the same to pkill and to Python.
_PLAIN_PATTERN = re.compile(r"\^?(?:[\w ./:=@-]|(?<=\.)\*|(?<=\w)\|(?=\w)|\\\.|\[\w\])+\$?")
_VALUED = "-u -U -s -g -G -P -t --signal"
_LSOF_PORT = re.compile(r"(?i)(?:tcp)?:(\d{1,5})")
# A host and a port, or nothing for the far end of a listener.
_Address = tuple[str, int] | tuple[()]


@knows("kill")
def _kill(call: Call) -> None:
    args = call.args
    if args[:1] in (["-l"], ["-L"], ["-0"]):
        return
    if args and args[0].startswith("-") and len(args) > 1:
        args = args[2:] if args[0] in ("-s", "-n", "--signal") else args[1:]
    for target in (arg for arg in args if arg != "--"):
        if target in ("-1", "1") or (not known(target) and _looked_up_the_box(call)):
            call.flag("box-process")
        elif target.lstrip("-").isdecimal() and len(target) < 10:
            if rule := _rule(call, abs(int(target))):
                call.flag(rule)
        elif target.lstrip("-") != JOB and not target.startswith("%"):
            call.flag("kill")


def _looked_up_the_box(call: Call) -> bool:
    """Whether an earlier command of this call went looking for one of the box's processes."""
    earlier = (found.commands[-1] for found in call.inquiry.findings if found.commands)
    return any(map(_LOOKUP.search, earlier))


def _rule(call: Call, pid: int) -> str | None:
    """What signalling it falls under. None for a process that this run started."""
    if call.where.confinement:
        # Its process ids are not this machine's.
        return "kill"
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        words, owner = [process.name(), *process.cmdline()], _owner(process)
        if any(re.fullmatch(r"tmux.*|zellij|(.*/)?pdx|pdx\.\w[\w.]*", word) for word in words[:6]):
            return "box-process"
        if owner == call.where.run_id:
            return None
    return "kill"


def _owner(process: "Process") -> str | None:
    """A server may write its title over its environment, so its parents count too."""
    import psutil

    if owner := process.environ().get("PITHOS_RUN_ID"):
        return owner
    with suppress(psutil.Error):
        parent = process.parent()
        return _owner(parent) if parent else None
    return None


def _all_own(call: Call, pids: set[int]) -> bool:
    """With none found there is no telling whose will be there when the line runs."""
    return bool(pids) and not any(_rule(call, pid) for pid in pids)


def _prints(call: Call, pids: set[int]) -> None:
    if _all_own(call, pids):
        call.output = "".join(f"{pid}\n" for pid in sorted(pids))


@knows("pkill killall fuser")
def _kill_by_name(call: Call) -> None:
    args = [arg for arg in call.args if not re.fullmatch(r"-([A-Z]{3,}\d?|\d+)", arg)]
    parsed = options(args, f"{_VALUED} -n" if call.name == "fuser" else _VALUED)
    if call.name == "fuser" and not parsed.has("-k"):
        return
    if not _all_own(call, _fuser(parsed) if call.name == "fuser" else _named(call, parsed)):
        call.flag("kill")
    if not parsed.operands and parsed.has("-u -U"):
        call.flag("box-process")
    for pattern in parsed.operands:
        # Judged as plain text, with the usual regular-expression dressing taken off.
        for text in re.sub(r"[\^$\[\]()\\]|\.[*+]", "", pattern.lower()).split("|"):
            own = any(name.startswith(text) for name in _OWN if "python" not in name)
            if own or text == "." or re.search(r"\b(pdx|tmux|zellij)\b", text) or text in _OWN:
                call.flag("box-process")


@knows("kill-port")
def _kill_port(call: Call) -> None:
    ports = ",".join(arg for arg in call.args if arg != "--port").split(",")
    if not _all_own(call, _at_ports(ports, clients=True)):
        call.flag("kill")


@knows("pgrep pidof")
def _find_by_name(call: Call) -> None:
    _prints(call, _named(call, options(call.args, _VALUED)))


@knows("lsof")
def _lsof(call: Call) -> None:
    parsed = options(call.args, "-i -s")
    ports = [_LSOF_PORT.fullmatch(address) for address in parsed.values("-i")]
    plain = set(parsed.flags) <= {"-t", "-i", "-s", "-n", "-P"} and not parsed.operands
    if plain and parsed.has("-t") and all(ports):
        # Without this it also prints each client, such as the person's browser.
        listening = [state.upper() for state in parsed.values("-s")] == ["TCP:LISTEN"]
        _prints(call, _at_ports([port[1] for port in ports if port], clients=not listening))


def _named(call: Call, parsed: Options) -> set[int]:
    """What a plain search by name matches now, or more. Empty for any other search."""
    import psutil

    if set(parsed.flags) - {"-f", "-x", "-q"} or len(parsed.operands) != 1:
        return set()
    if not _PLAIN_PATTERN.fullmatch(pattern := parsed.operands[0]):
        return set()
    found = set()
    for process in psutil.process_iter(["name", "cmdline"]):
        name, argv = process.info["name"] or "", process.info["cmdline"] or []
        # The system cuts a name short, and pidof also goes by the first argument.
        texts = [" ".join(argv) or name] if parsed.has("-f") else [name, name[:15]]
        texts += argv[:1] if call.name == "pidof" else []
        if any(re.search(pattern, text) for text in texts):
            found.add(process.pid)
    return found


def _fuser(parsed: Options) -> set[int]:
    spaced = parsed.values("-n") == ["tcp"]
    if set(parsed.flags) - {"-k", "-n"} or not (
        spaced or all(operand.endswith("/tcp") for operand in parsed.operands)
    ):
        return set()
    return _at_ports([operand.removesuffix("/tcp") for operand in parsed.operands], clients=False)


def _at_ports(ports: list[str], clients: bool) -> set[int]:
    if not ports or not all(port.isdecimal() for port in ports):
        return set()
    wanted = set(map(int, ports))
    return {
        pid
        for pid, near, far in _connections()
        if any(end and end[1] in wanted for end in ([near, far] if clients else [near]))
    }


def _connections() -> Iterator[tuple[int, _Address, _Address]]:
    import psutil

    try:
        # One with no pid is closed or is another user's, so no signal would reach its process.
        yield from ((c.pid, c.laddr, c.raddr) for c in psutil.net_connections() if c.pid)
    except psutil.AccessDenied:
        # A Mac lists the whole machine's only for root.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                yield from ((process.pid, c.laddr, c.raddr) for c in process.net_connections())
