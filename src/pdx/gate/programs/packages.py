"""Package managers: free to work on the project, but not to publish or change the machine."""

import re

from pdx.config.harnesses import declared
from pdx.gate.call import Call, options
from pdx.gate.programs import development, git_settings
from pdx.gate.programs.registry import by_name, knows
from pdx.gate.shell.state import known

# Verbs that change the machine rather than the project.
_MACHINE = by_name(
    {
        "npm pnpm yarn": "global link config-set self-update",
        "uv": "tool-install tool-uninstall self cache-clean",
        "pipx": "install uninstall upgrade inject uninstall-all",
        "cargo": "install uninstall",
        "go": "install",
        "gem": "install uninstall update cleanup",
        "composer": "global self-update",
        "rustup": "self default update install uninstall toolchain-install toolchain-uninstall",
        "conda mamba micromamba": "install remove update create env-remove env-create clean init",
        "nvm fnm pyenv rbenv asdf mise volta sdk opam": "install uninstall global default implode",
        "pip": "config-set",
        "poetry pdm hatch pipenv rye pixi bundle bundler corepack nix direnv nuget": "self global",
    }
)
_ACCOUNT = {"login", "logout", "adduser", "token", "owner", "access", "dist-tag", "signin", "auth"}
_NODE = ("npm", "pnpm", "yarn", "bun")
_RUNS_A_PROGRAM = {
    "run": "uv poetry pdm hatch pipenv rye pixi pipx conda mamba micromamba",
    "exec": "npm pnpm yarn bun bundle bundler composer mise asdf pyenv rbenv opam direnv",
    "dlx": "pnpm yarn",
    "x": "npm bun mise",
}
_VALUED = (
    "-p -n -w -C -F -c --package --with --python --from --extra --group --project --directory"
    " --name --prefix --filter --workspace --cwd --dir --env-file --call --registry --index"
)
_HARNESS_PROGRAMS = {each.package: each.program for each in declared().values() if each.program}
_OFF_REGISTRY = re.compile(r"(git\+|https?://|github:).*")
# For `eval "$(pyenv init -)"`: these print code that only puts a toolchain on the PATH.
_SETS_UP_THE_SHELL = re.compile(
    r"(pyenv|rbenv) (virtualenv-)?init|(fnm|opam) env|mise activate|conda shell\.(bash|posix)"
)


@knows(" ".join(_MACHINE))
def manager(call: Call) -> None:
    args = call.args[1:] if call.args and call.args[0].startswith("+") else call.args
    own = options(args, _VALUED, stop=True)
    verb, rest = "".join(own.operands[:1]), own.operands[1:]
    name = call.name
    if (name, verb, *rest[:1]) == ("uv", "tool", "run"):
        verb, rest = "run", rest[1:]
    if name in _RUNS_A_PROGRAM.get(verb, "").split():
        call.state = call.inside(*own.values("-C --directory --cwd --dir"))
        _run(call, rest[name == "direnv" :])
        return
    if _SETS_UP_THE_SHELL.fullmatch(f"{name} {verb}"):
        call.output = ":"
    development.outputs(call)
    parsed = options(args, _VALUED)
    verbs = _MACHINE.get(name, "").split()
    only_looks = verb in ("ls", "list", "root", "view", "outdated", "why", "bin", "prefix")
    everywhere = parsed.has("--global --system --user --break-system-packages") or (
        name in _NODE and (parsed.has("-g") or "global" in parsed.values("--location"))
    )
    if verb in verbs or "-".join(parsed.operands[:2]) in verbs or (everywhere and not only_looks):
        call.flag("system")
    if verb in _ACCOUNT or (verb == "config" and re.search(r"(?i)token|auth", " ".join(rest))):
        call.flag("credentials")
    if not known(verb + "".join(rest[: verb == "run"])) or (
        name == "nix" and verb not in ("build", "flake", "fmt", "eval")
    ):
        call.flag("unclear", "what it would run is not known")
    if verb in ("install", "add", "i") and any(map(_OFF_REGISTRY.fullmatch, parsed.operands)):
        call.flag("download-to-shell", "it installs from an address, not from a registry")
    if (name, verb) == ("go", "run") and "@" in "".join(rest[:1]):
        call.flag("download-to-shell")
    if (name, verb, *rest[:1]) == ("go", "env", "-w"):
        call.flag("system")
    takes_task = verb in ("run", "run-script", "workspace", "workspaces", "npm", "task", "make")
    development.actions(
        call, parsed.operands[: 3 if takes_task and name not in ("go", "cargo") else 1]
    )
    if name in ("yarn", "pnpm") and verb in ("rimraf", "rm-rf", "shx", "node", "sh", "bash"):
        _run(call, own.operands)
    # These run a dependency's program by its name, with or without `run`.
    named = own.operands[verb == "run" :]
    if name in ("yarn", "pnpm", "bun") and "".join(named[:1]) in git_settings.INSTALLERS:
        _run(call, named)
    for code in parsed.values("-s --shell") if verb == "watch" else ():
        call.shell(code)


@knows("npx pnpx bunx uvx shx")
def _runner(call: Call) -> None:
    _run(call, call.args)


def _run(call: Call, args: list[str]) -> None:
    parsed = options(args, _VALUED, stop=True)
    argv = parsed.operands
    call.state = call.inside(*parsed.values("--directory --cwd"))
    for code in parsed.values("-c --call"):
        call.shell(code)
    if not argv:
        return
    if _OFF_REGISTRY.fullmatch(argv[0]):
        call.flag("download-to-shell")
    elif " " in argv[0]:
        call.shell(" ".join(argv))
    elif parsed.has("-m --module") or argv[0].endswith(".py") or argv[0] == "-":
        call.run(["python", *["-m"] * parsed.has("-m --module"), *argv])
    else:
        # `@scope/tool@1.2` and `tool==1.2` both run `tool`.
        program = re.sub(r"^@[\w.-]+/|(?<=.)(@|==)[^/]*$", "", argv[0])
        program = _HARNESS_PROGRAMS.get(program, program)
        development.actions(call, [program] if call.name in ("hatch", "pdm", "pixi") else [])
        call.run([program, *(argv[2:] if argv[1:2] == ["--"] else argv[1:])], from_project=True)
