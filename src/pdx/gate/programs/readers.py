"""Programs that read, search and print, and the few flags with which they write."""

import base64
import binascii
import os
import re
from contextlib import suppress

from pdx.gate.call import Call, options
from pdx.gate.programs.registry import by_name, knows
from pdx.gate.shell.state import SOME, UNKNOWN, exact, known

# Each one's flags that take a value.
_READERS = by_name(
    {
        "cat tac nl rev less more bat batcat zcat bzcat xzcat zless strings od hexdump": "-n -N -j",
        "head tail": "-n -c --lines --bytes",
        "cut paste join comm column fold fmt expand unexpand pr": "-d -f -c -s -t -w",
        "sort shuf": "-k -t -o -n --output --key",
        "uniq xxd": "-f -s -w -l -c -g",
        "diff cmp colordiff diff3 sdiff delta difft": "-x -U -I --exclude",
        "md5sum md5 shasum sha1sum sha256sum sha512sum b2sum cksum": "-a",
        "iconv": "-f -t -o",
        "base64 base32": "-w -o -i",
        "nm objdump readelf otool ldd size zipinfo pdfinfo xmllint": "--output --xpath",
    }
)
_KEEP_LINES = ("head", "tail", "sort", "uniq", "tac", "shuf")
_GREP_VALUED = (
    "-e -f -m -A -B -C -d -g -t -T -j -M --regexp --file --include --exclude --exclude-dir"
    " --glob --iglob --type --type-not --max-count --context --max-depth --pre --sort"
)
_SED_COMMAND = re.compile(
    r"""[\s;{}!,]+ | \d+(~\d+)? | [$+~] | /(\\.|\[[^]]*\]|[^/\\])*+/[IM]* | \\(?P<a>.).*?(?P=a)
    | [sy](?P<d>[^\\\n])(\\.|(?!(?P=d)).)*+(?P=d)(\\.|(?!(?P=d)).)*+(?P=d)[gpiImM\d]*
    | [aic\#](\\\n|[^\n])* | [:btT][^;\n]* | [dDgGhHlnNpPqQxz=F]
    | (?P<file>[rRwW])\s*(?P<path>[^\n]+)""",
    re.VERBOSE | re.DOTALL,
)


@knows(" ".join(_READERS))
def _reader(call: Call) -> None:
    valued = _READERS.get(call.name, "")
    parsed = options(call.args, "" if call.name in ("cat", "nl", "less") else valued)
    if call.name == "sort":
        parsed = options(call.args, "-k -t -o --output --key")
    files, outputs = parsed.operands + parsed.values("-i"), parsed.values("-o --output")
    if call.name in ("uniq", "xxd"):
        files, outputs = files[:1], files[1:]
    call.touch("search" if parsed.has("-r") and "diff" in call.name else "read", *files)
    call.touch("write", *outputs)
    if parsed.has("--compress-program"):
        call.flag("unclear")
    text = "".join(call.inquiry.budget.gather(map(call.contents, files or ["-"])))
    # A filter keeps a list of names a list of names, but could turn harmless code into other code.
    if call.name == "cat" or (
        call.name in _KEEP_LINES and " " not in text and not parsed.has("-c")
    ):
        call.output = text
    elif call.name == "base64" and parsed.has("-d -D --decode") and exact(text):
        with suppress(binascii.Error, ValueError):
            call.output = base64.b64decode(text).decode()


@knows("date whoami id uname hostname nproc arch seq uuidgen expr bc wc getconf tty")
def _prints_a_word(call: Call) -> None:
    parsed = options(call.args, "-d --date -r -f")
    sets = [word for word in parsed.operands if not word.startswith("+")]
    if call.name in ("date", "hostname") and (sets or "--set" in parsed.flags):
        call.flag("system")
    call.output = UNKNOWN if re.search(r"/|(?<![\w%])\.", " ".join(call.args)) else SOME


@knows("stat file du df tree top htop pstree free uptime who w groups last locale cal")
@knows("printenv lscpu lsblk lsusb lspci vmstat iostat netstat ss sw_vers lsb_release getent")
@knows("man info tldr apropos whatis whereis tr yes factor numfmt envsubst cloc tokei scc")
@knows("eza exa nvidia-smi dmesg journalctl findmnt blkid locate mdfind dc pbcopy")
def _looks(call: Call) -> None:
    if call.name == "tree":
        call.touch("write", *options(call.args, "-o").values("-o"))
    for pager in (
        options(call.args, "-P --pager").values("-P --pager") if call.name == "man" else ()
    ):
        call.shell(pager)
    if call.name == "getent" and "shadow" in call.args:
        call.flag("credentials")
    if call.name == "journalctl" and any(arg.startswith("--vacuum") for arg in call.args):
        call.flag("system")


@knows("ls dir")
def _ls(call: Call) -> None:
    parsed = options(call.args)
    if not set(parsed.flags) - {"-1", "-t", "-r", "-d", "-A", "-a", "-S"}:
        names = [
            "*" if os.path.isdir(call.resolve(path)) and not parsed.has("-d") else path
            for path in parsed.operands or ["."]
        ]
        call.output = "\n".join(names)


@knows("which basename dirname realpath readlink")
def _names_a_path(call: Call) -> None:
    operands = options(call.args).operands
    if len(operands) != 1 and call.name != "basename":
        return
    path = "".join(operands[:1])
    if call.name == "which":
        call.output = path
    elif call.name == "basename":
        name = os.path.basename(path.rstrip("/")).removesuffix("".join(operands[1:2]))
        call.output = name if known(name) else SOME
    elif known(path):
        parent = os.path.dirname(path.rstrip("/")) or ("/" if path.startswith("/") else ".")
        call.output = parent if call.name == "dirname" else call.resolve(path)


@knows("grep egrep fgrep zgrep rg ag ack ugrep")
def _grep(call: Call) -> None:
    ripgrep = call.name in ("rg", "ag", "ack")
    parsed = options(call.args, _GREP_VALUED + (" -r" if ripgrep else ""))
    files = parsed.operands[not parsed.has("-e -f --regexp --file --files") :]
    recursive = parsed.has("-r -R --recursive -d") or (ripgrep and bool(files or not call.stdin))
    roots = files or (["."] if recursive else [])
    call.touch("search" if recursive else "read", *roots, *parsed.values("-f --file"))
    for pattern in parsed.values("--include -g --glob"):
        call.mention(pattern.strip("*"))
    for program in parsed.values("--pre"):
        call.run([program, *roots])
    if parsed.has("-l -L --files --files-with-matches"):
        call.output = "\n".join(f"{p}/{SOME}" if recursive else p for p in roots)
    elif not roots and not parsed.has("-o -c -n") and " " not in call.stdin:
        call.output = call.stdin.replace("*", SOME)


@knows("jq yq gojq xq tomlq")
def _jq(call: Call) -> None:
    parsed = options(call.args, "-f --from-file --indent -o -p")
    if parsed.has("-i --inplace --in-place"):
        call.touch("write", *parsed.operands[-1:])
    # The first operand is a filter, and `.env` or `.secrets.json` is a fine filter.
    call.mention(*parsed.operands[1 + (parsed.operands[:1] in (["e"], ["eval"])) :])


@knows("sed")
def _sed(call: Call) -> None:
    # `-i.bak` takes its suffix glued on, and BSD's `-i ''` takes an empty one.
    args = [re.sub(r"^(-[nErsuz]*i).+", r"\1", arg) for arg in call.args if arg]
    parsed = options(args, "-e -f -l --expression --file")
    scripts = parsed.values("-e --expression")
    files = parsed.operands
    if not scripts and not parsed.has("-f --file"):
        scripts, files = files[:1], files[1:]
    call.touch("write" if parsed.has("-i -I --in-place") else "read", *files)
    for path in map(call.resolve, files):
        if path in call.inquiry.written and parsed.has("-i -I --in-place"):
            call.inquiry.written[path] = UNKNOWN
    for script in scripts:
        at = 0
        while command := _SED_COMMAND.match(script, at):
            at = command.end()
            if command["file"]:
                call.touch("read" if command["file"] in "rR" else "write", command["path"])
        if at < len(script):
            call.flag("unclear", "its script may run a command")
            if script[at] == "e" and script[at + 1 :].strip():
                call.shell(script[at + 1 :])


@knows("awk gawk mawk nawk")
def _awk(call: Call) -> None:
    parsed = options(call.args, "-F -v -f -i -e --file --source")
    programs, files = parsed.values("-e --source"), parsed.operands
    if not programs and not parsed.has("-f --file"):
        programs, files = files[:1], files[1:]
    files = [file for file in files if not re.match(r"\w+=", file)]
    call.touch("write" if "inplace" in parsed.values("-i") else "read", *files)
    string = r'"((?:\\.|[^"\\])*)"'
    for program in programs:
        bare = re.sub(string + r"|(?<![\w)\]])/(?:\\.|[^/\\\n])+/", '""', program)
        printed = re.sub(r"\([^()]*\)", "", bare)
        if re.search(r"\bsystem\b|(?<!\|)\|(?!\|)|getline\s*\w*\s*<", bare) or not known(program):
            call.flag("unclear", "its program runs a command")
            for text in re.findall(string, program):
                call.shell(text.replace('\\"', '"'))
        elif writes := re.findall(r"\bprintf?\b[^;{}\n]*>", printed):
            targets = re.findall(r">\s*" + string + r"\s*(?:[;}\n]|$)", program)
            call.touch("write", *targets, *[UNKNOWN] * (len(targets) < len(writes)))


@knows("ps")
def _processes(call: Call) -> None:
    # BSD's `e` and macOS's `-E` print what /proc/PID/environ holds.
    for before, arg in zip(["", *call.args], call.args, strict=False):
        is_value = re.fullmatch(r"-?[a-zA-Z]*[oOCuUgGpt]|--\w+", before) and before != "aux"
        if re.fullmatch(r"[auxwfjlv]*e[auxwfjlve]*|-[a-zA-Z]*E[a-zA-Z]*", arg) and not is_value:
            call.flag("credentials", "it prints the environment of other processes")
