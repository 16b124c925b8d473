"""Programs that make, move, change and delete files."""

import os
import re

from pdx.gate import places
from pdx.gate.call import Call, Options, options
from pdx.gate.programs.registry import by_name, knows
from pdx.gate.shell.state import SOME, UNKNOWN, known
from pdx.gate.situation import within

# These write each operand. The values are their flags that take a value.
_WRITERS = by_name(
    {
        "touch": "-d -r -t --date --reference",
        "truncate fallocate": "-s -r -l -o --size --length",
        "mkdir mkfifo": "-m --mode",
        "tee sponge dos2unix unix2dos strip": "",
    }
)
_COMPRESSORS = "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd lz4 brotli pigz"


@knows("rm rmdir unlink rimraf trash trash-put srm del-cli")
def _remove(call: Call) -> None:
    parsed = options(call.args)
    recursive = (
        call.name not in ("rm", "rmdir", "unlink")
        or parsed.has("-r -R")
        or any("--recursive".startswith(flag) for flag in parsed.flags if len(flag) > 2)
        or not all(map(known, call.args))
    )
    if not all(map(known, parsed.flags)):
        call.flag("unclear", "its flags are not known yet")
    call.touch("wipe" if recursive else "delete", *parsed.operands)
    call.inquiry.made -= {call.resolve(operand) for operand in parsed.operands}
    call.output = ""


@knows("shred")
def _shred(call: Call) -> None:
    operands = options(call.args, "-n -s").operands
    call.touch("write", *operands)
    call.touch("delete", *operands)


@knows(" ".join(_WRITERS))
def _write(call: Call) -> None:
    operands = options(call.args, _WRITERS.get(call.name, "")).operands
    call.touch("write", *operands)
    call.output = call.stdin if call.name == "tee" else ""
    for path in map(call.resolve, operands):
        if call.name in ("tee", "sponge"):
            before = call.inquiry.written.get(path, "")
            call.inquiry.written[path] = call.inquiry.kept(before + call.stdin)
        while call.name == "mkdir" and known(path) and path != "/":
            call.inquiry.made.add(path)
            path = os.path.dirname(path)


@knows("mktemp")
def _mktemp(call: Call) -> None:
    parsed = options(call.args, "-p --suffix")
    directory = "".join(parsed.values("-p --tmpdir")[-1:]) or call.state.get("TMPDIR")
    if parsed.operands and not parsed.has("-t -p --tmpdir"):
        directory = os.path.dirname(parsed.operands[0])
    call.output = os.path.join(directory, f"tmp.{SOME}{len(call.inquiry.made)}")
    call.touch("write", call.output)
    call.inquiry.made.add(call.resolve(call.output))


def _is_directory(call: Call, spelling: str) -> bool:
    path = call.resolve(spelling)
    return spelling.endswith(("/", "/.")) or path in call.inquiry.made or os.path.isdir(path)


def _transfers(call: Call, parsed: Options) -> list[tuple[str, str]]:
    """Each source, and the path that it ends up at."""
    sources, into = parsed.operands, parsed.values("-t --target-directory")
    if not into:
        sources, into = (sources[:-1], sources[-1:]) if len(sources) > 1 else (sources, ["."])
        if parsed.has("-T --no-target-directory") or not _is_directory(call, into[0]):
            return [(source, into[0]) for source in sources]
    return [(source, os.path.join(into[0], os.path.basename(source))) for source in sources]


@knows("cp mv ln link install ditto")
def _copy(call: Call) -> None:
    parsed = options(call.args, "-t -S -m -o -g --target-directory --suffix --mode")
    if call.name == "install" and parsed.has("-d"):
        call.touch("write", *parsed.operands)
        return
    if len(parsed.operands) == 1 and not known(parsed.operands[0]):
        call.flag("unclear", "its operands are not known yet")
    for source, target in _transfers(call, parsed):
        path = call.resolve(target, follow=False)
        if call.name in ("ln", "cp") and parsed.has("-s --symbolic --symbolic-link"):
            call.touch("delete", target)
            beside = "" if parsed.has("-r") else os.path.dirname(path)
            call.inquiry.links[path] = call.resolve(os.path.join(beside, source))
            continue
        tree = _is_directory(call, source)
        call.touch("search" if tree else "read", source)
        call.touch("fill" if tree else "write", target)
        if call.name == "mv":
            # `mv * sub/` loses nothing, but `mv * /tmp` empties the directory.
            leaves = source.endswith("*") and not within(path, call.where.root)
            call.touch("wipe" if tree or leaves else "delete", source)
        elif call.name in ("ln", "link") or parsed.has("-l --link"):
            # Whoever holds a hard link can write the original.
            call.touch("write", source)
        real = call.resolve(source)
        if tree:
            call.inquiry.made.add(path)
        elif real in call.inquiry.written:
            call.inquiry.written[path] = call.inquiry.written[real]
        elif re.search(r"/s?bin/[^/]+$", real) and not within(real, call.where.root):
            call.inquiry.links[path] = real


@knows("chmod chown chgrp chattr chflags setfacl xattr")
def _permissions(call: Call) -> None:
    call.needs_all_arguments()
    args = [re.sub(r"^-([rwxXst]+|i)$", r"a-\1", arg) for arg in call.args]
    parsed = options(args)
    files = parsed.operands[not parsed.has("--reference") :]
    recursive = parsed.has("-R --recursive")
    call.touch("fill" if recursive else "write", *files)
    mode = "".join(parsed.operands[:1])
    if call.name == "chmod" and re.fullmatch(r"[ugoa]*[+=]\w*s\w*|0?[2467][0-7]{3}", mode):
        call.flag("sudo", "it sets a set-id bit")
    for path in map(call.resolve, files):
        if recursive and known(path) and places.is_vital(path, call.where):
            if not within(path, call.where.root):
                call.flag("wipe", path)
            elif call.name != "chmod" or re.fullmatch(r"0?(000|777)|a?-r\w*", mode):
                call.flag("git-internals", path)


@knows("dd dcfldd")
def _dd(call: Call) -> None:
    for arg in call.args:
        key, _, path = arg.partition("=")
        if key in ("if", "of") or not known(key):
            call.touch("read" if key == "if" else "write", path or key)


@knows(_COMPRESSORS)
def _compress(call: Call) -> None:
    parsed = options(call.args, "-o -S")
    keeps = parsed.has("-c --stdout -l -t")
    call.touch("read", *parsed.operands)
    call.touch("wipe" if parsed.has("-r") else "write", *() if keeps else parsed.operands)
    call.touch("write", *parsed.values("-o"))


@knows("tar bsdtar")
def _tar(call: Call) -> None:
    call.needs_all_arguments()
    args = call.args
    if args and not args[0].startswith("-"):
        # In `tar xfC a b` the values follow in the order of their letters.
        letters, rest = args[0], iter(args[1:])
        args = [w for c in letters for w in ([f"-{c}", next(rest, "")] if c in "fC" else [f"-{c}"])]
        args += rest
    parsed = options(args, "-f -C -T -X -I --file --directory --exclude --to-command")
    archives, directories = parsed.values("-f --file"), parsed.values("-C --directory")
    for code in parsed.values("-I --to-command --use-compress-program --checkpoint-action"):
        call.shell(code.removeprefix("exec="), stdin=UNKNOWN)
    if parsed.has("-x --extract --get"):
        call.touch("read", *archives)
        call.touch("fill", *directories or ["."])
        if parsed.has("-P --absolute-names"):
            call.flag("outside-scope", "the archive chooses where its files go")
    elif not parsed.has("-t --list"):
        call.touch("write", *(archive for archive in archives if archive != "-"))
        sources = [os.path.join(*directories, operand) for operand in parsed.operands]
        call.touch("search", *sources)
        call.touch("wipe", *sources if parsed.has("--remove-files") else ())


@knows("zip unzip 7z 7za unrar")
def _zip(call: Call) -> None:
    call.needs_all_arguments()
    parsed = options(call.args, "-d -x -o" if call.name.startswith("7z") else "-d -x")
    operands = parsed.operands
    if {"-TT", "--unzip-command"} & set(call.args):
        call.flag("unclear", "it runs a command of its choice")
    if call.name == "zip" or operands[:1] == ["a"]:
        operands = operands[call.name != "zip" :]
        call.touch("write", *operands[:1])
        call.touch("search", *operands[1:])
        call.touch("wipe", *operands[1:] if parsed.has("-m") else ())
    elif not parsed.has("-l -p -t -v") and operands[:1] != ["l"]:
        call.touch("fill", *parsed.values("-d -o") or ["."])


@knows("patch")
def _patch(call: Call) -> None:
    call.needs_all_arguments()
    parsed = options(call.args, "-p -i -d -o -r --input --directory --output")
    if not parsed.has("--dry-run"):
        call.touch("fill", *parsed.values("-d --directory") or ["."])
        call.touch("write", *parsed.operands[:1], *parsed.values("-o --output"))
        call.touch("write", *re.findall(r"(?m)^\+\+\+ (?:b/)?(\S+)", call.stdin))


@knows("split csplit rename sd")
def _scatter(call: Call) -> None:
    parsed = options(call.args, "-l -b -n -a")
    call.touch("read", *parsed.operands[:1] if "split" in call.name else ())
    call.touch("write", *parsed.operands[2 if call.name == "sd" else 1 :] or ["."])
    for code in parsed.values("--filter"):
        call.shell(code, stdin=UNKNOWN)
