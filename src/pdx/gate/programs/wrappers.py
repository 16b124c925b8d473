"""Programs that run another program."""

import shlex
from dataclasses import replace

from pdx.gate.budget import past
from pdx.gate.call import Call, options
from pdx.gate.programs.builtins import assign
from pdx.gate.programs.registry import by_name, knows
from pdx.gate.shell.state import UNKNOWN, known

# Each one's flags that take a value.
_PLAIN = by_name(
    {
        "nohup setsid builtin busybox toybox chronic unbuffer noglob rlwrap torsocks ts": "",
        "proxychains catchsegv dbus-run-session valgrind gtime": "",
        "exec": "-a",
        "nice": "-n --adjustment",
        "ionice": "-c -n --class --classdata",
        "stdbuf": "-i -o -e",
        "time": "-f -o --format --output",
        "caffeinate": "-t -w",
        "strace ltrace": "-e -o -p -s -E -P",
        "xvfb-run": "-n -s -f -e --server-args",
        "ccache sccache": "-M",
        "dotenv": "-e -f",
        "cross-env fakeroot prlimit setpriv unshare firejail systemd-run": "",
    }
)
# These take one operand of their own first.
_AFTER_ONE = by_name(
    {
        "timeout": "-k -s --kill-after --signal",
        "taskset chrt setarch faketime": "",
        "flock": "-w -E --timeout --wait --conflict-exit-code",
    }
)
_AS_OTHER = by_name(
    {
        "sudo doas sudoedit run0": "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir",
        "pkexec": "--user",
        "nsenter": "-t",
        "su runuser sg": "-c -s -g -u --command --shell",
        "chroot gosu": "",
    }
)


@knows(" ".join(_PLAIN))
def _plain(call: Call) -> None:
    parsed = options(call.args, _PLAIN.get(call.name, ""), stop=True)
    call.touch("write", *parsed.values("-o --output") if call.name != "stdbuf" else ())
    if call.name in ("setpriv", "unshare", "systemd-run"):
        call.flag("system")
    if call.name in ("ccache", "sccache", "ts") and len(parsed.operands) < 2:
        return
    inner = _with_variables(call, parsed.operands)
    if call.name in ("builtin", "time"):
        call.ends = inner.ends


@knows("if then elif else fi while until for do done case esac select coproc { } !")
def _keyword(call: Call) -> None:
    """Seen as a program only where the grammar has lost its way."""
    call.flag("unclear", "it is not where such a word belongs")
    _with_variables(call, call.args)


@knows("command")
def _command(call: Call) -> None:
    parsed = options(call.args, stop=True)
    if parsed.has("-v -V"):
        call.run(["which", *parsed.operands])
    else:
        call.ends = call.run(parsed.operands).ends


@knows(" ".join(_AFTER_ONE))
def _after_one(call: Call) -> None:
    operands = options(call.args, _AFTER_ONE.get(call.name, "-k -s"), stop=True).operands
    if call.name == "flock":
        call.touch("write", *(lock for lock in operands[:1] if not lock.isdecimal()))
    if operands[1:2] in (["-c"], ["--command"]):
        call.shell(" ".join(operands[2:]))
    else:
        call.run(operands[2:] if operands[1:2] == ["--"] else operands[1:])


@knows(" ".join(_AS_OTHER))
def _as_other(call: Call) -> None:
    call.flag("sudo")
    by_code = call.name in ("su", "runuser", "sg")
    parsed = options(call.args, _AS_OTHER.get(call.name, ""), stop=not by_code)
    call.state = call.inside(*parsed.values("-D --chdir"))
    for code in parsed.values("-c --command"):
        call.shell(code)
    if parsed.has("-s -i") and len(parsed.operands) == 1:
        call.shell(parsed.operands[0])
    elif not by_code or parsed.has("-u"):
        _with_variables(call, parsed.operands[call.name in ("chroot", "gosu") :])


@knows("env")
def _env(call: Call) -> None:
    parsed = options(call.args, "-u -C -S -a --unset --chdir --split-string", stop=True)
    operands = parsed.operands
    if parsed.has("-i --ignore-environment") or operands[:1] == ["-"]:
        call.state = replace(
            call.state, variables={**dict.fromkeys(call.where.identity, ""), "IFS": " \t\n"}
        )
        operands = operands[operands[:1] == ["-"] :]
    for name in parsed.values("-u --unset"):
        call.state = assign(call, name, "")
    call.state = call.inside(*parsed.values("-C --chdir"))
    if split := parsed.values("-S --split-string"):
        call.shell(" ".join(["env", *split, shlex.join(operands)]))
    else:
        _with_variables(call, operands)


def _with_variables(call: Call, argv: list[str]) -> Call:
    while argv and "=" in argv[0]:
        name, _, value = argv[0].partition("=")
        call.state, argv = assign(call, name, value), argv[1:]
    return call.run(argv)


@knows("xargs")
def _xargs(call: Call) -> None:
    valued = "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs"
    parsed = options(call.args, valued, stop=True)
    argv, fed = parsed.operands or ["echo"], call.stdin
    for file in parsed.values("-a --arg-file"):
        call.touch("read", file)
        fed = call.contents(file)
    for delimiter in ["\0", *parsed.values("-d --delimiter")]:
        fed = fed.replace(delimiter or "\0", "\n")
    items = fed.replace("'", "").replace('"', "").replace("\\", "")
    call.stdin = ""
    marks = parsed.values("-I -J --replace") or (["{}"] if parsed.has("-i --replace") else [])
    if marks:
        for item in items.strip().split("\n")[:200]:
            call.run(call.inquiry.budget.replace(argv, marks[0], item.strip()))
        if items.count("\n") > 200:
            call.flag("unclear", past("200 lines for xargs"))
    else:
        call.run([*argv, *items.split()])


@knows("parallel")
def _parallel(call: Call) -> None:
    operands = options(call.args, "-j -n -N --jobs", stop=True).operands
    cut = operands.index(":::") if ":::" in operands else len(operands)
    template = " ".join(operands[:cut])
    for item in operands[cut + 1 :] or call.stdin.strip().split("\n"):
        item = shlex.quote(item) if template else item
        code = template if "{}" in template else template + " {}"
        call.shell(call.inquiry.budget.replace([code], "{}", item)[0], stdin="")


@knows("watch entr hyperfine concurrently")
def _repeats_code(call: Call) -> None:
    valued = "-n -w -r -m -p -s -c -N --interval --warmup --runs --prepare --export-json --names"
    many = call.name in ("hyperfine", "concurrently")
    parsed = options(call.args, valued if call.name != "entr" else "", stop=not many)
    if len(parsed.operands) > 1 and not many:
        call.run(parsed.operands)
    codes = parsed.operands if many else [" ".join(parsed.operands)]
    for code in [
        *codes,
        *(parsed.values("-p -s -c --prepare") if call.name == "hyperfine" else ()),
    ]:
        call.shell(code)


@knows("script")
def _script(call: Call) -> None:
    parsed = options(call.args, "-c --command")
    call.touch("write", *parsed.operands[:1])
    call.run(parsed.operands[1:])
    for code in parsed.values("-c --command") or ([] if parsed.operands[1:] else [call.stdin]):
        call.shell(code)


@knows("at batch")
def _later(call: Call) -> None:
    call.flag("system")
    if known(call.stdin):
        call.shell(call.stdin, stdin=UNKNOWN)
