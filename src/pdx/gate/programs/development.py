"""Compilers, test runners, linters and task runners: trusted to work where they are run."""

import os
import re
from itertools import pairwise

from pdx.gate.call import Call
from pdx.gate.programs import git_settings
from pdx.gate.programs.registry import knows
from pdx.gate.shell.state import SOME, known
from pdx.gate.situation import within

_BUILDERS = """
    cc c++ gcc g++ clang clang++ tcc ld as ar ranlib nasm nvcc emcc gfortran cmake ctest cpack ninja
    meson autoreconf autoconf automake libtool pkg-config bear gcov lcov genhtml gcovr conan vcpkg
    rustc rustdoc wasm-pack wasmtime trunk maturin zig nim nimble crystal shards dmd dub v odin
    javac java jar javadoc kotlinc kotlin scalac scala clojure clj swiftc xcodebuild xcrun xcodegen
    ghc runghc ocaml ocamlfind dune erlc elixirc gleam elm protoc buf flatc thrift swig bison flex
    msgfmt msgunfmt msgmerge msginit msgcat msgcomm msgcmp msgattrib msguniq msgconv msgen msggrep
    xgettext pybabel lrelease lupdate qmake moc uic rcc gperf re2c ragel yacc lex makeinfo
    glib-compile-schemas glib-compile-resources
    tsc vite webpack rollup esbuild parcel swc babel next nuxt nuxi astro ng nest remix svelte-kit
    tsup turbo nx lerna gulp grunt tailwindcss postcss sass storybook expo react-native
    react-scripts vue-cli-service vue-tsc svelte-check nodemon serve http-server typedoc
    jest vitest mocha ava tap karma playwright cypress nyc c8 pytest py.test tox nox coverage
    behave nosetests rspec cucumber phpunit pest behat gotestsum ginkgo bats busted prove k6
    sphinx-build sphinx-apidoc mkdocs mdbook hugo jekyll doxygen pandoc pdflatex latexmk xelatex
    typst dot mmdc plantuml asciidoctor convert magick ffmpeg ffprobe pdftotext
    uvicorn gunicorn hypercorn flask fastapi django-admin streamlit celery jupyter alembic prisma
    drizzle-kit knex sequelize typeorm sqlx diesel sqlc migrate flyway dbt rails artisan
    air mockgen mockery stringer swag wire cython pyinstaller virtualenv pip-compile pip-sync
    pre-commit prek husky simple-git-hooks overcommit nbstripout gitlint
    lint-staged lefthook changeset forge hardhat godot msbuild py-spy pydoc
    make gmake just task rake invoke mage bazel bazelisk buck2 pants scons earthly
    mvn mvnw gradle gradlew ant sbt mill lein rebar3 mix stack cabal dotnet swift dart flutter
    fastlane pod kustomize cdk sam serverless sls wrangler vercel netlify firebase eas vsce ovsx
    goreleaser semantic-release release-it np gh-pages twine flit surge amplify sst cap kamal
"""
# These may rewrite the files that they are given.
_CHECKERS = """
    ruff black isort autopep8 yapf autoflake pyupgrade flake8 pylint mypy pyright basedpyright ty
    pyflakes pycodestyle pydocstyle bandit vulture radon pip-audit safety lint-imports codespell
    eslint prettier biome oxlint stylelint standard knip depcheck madge markdownlint jscodeshift
    markdownlint-cli gofmt goimports gofumpt golint golangci-lint staticcheck govulncheck gosec
    rustfmt clang-format clang-tidy cppcheck cpplint rubocop standardrb brakeman phpstan psalm
    phpcs phpcbf php-cs-fixer pint ktlint detekt checkstyle scalafmt swiftlint swiftformat hlint
    ormolu fourmolu ocamlformat stylua luacheck shellcheck shfmt hadolint actionlint yamllint taplo
    sqlfluff tflint tfsec checkov trivy semgrep gitleaks vale typos dprint ast-grep ctags
    ansible-lint commitlint buildifier nixfmt
"""
# With no arguments at all, these deploy.
_SHIPS = {"vercel", "np", "semantic-release", "release-it", "gh-pages", "surge", "cap", "kamal"}
_HOSTED = ("fastlane", "wrangler", "firebase", "serverless", "sls", "netlify", "amplify")
_STAYS_LOCAL = re.compile(r"dev|build|test|emulators|types|package|lint|scan")
_PUBLISHES = re.compile(
    r"(.*[:./_-])?((un)?publish|deploy|release|upload|push|destroy|submit|yank|deprecate)"
    r"([:_-](?!check|test|dry|notes).*|[A-Z].*|\.(sh|py|[jt]s|rb))?"
)
_LOCAL_ONLY = re.compile(r"publish\w*Local|(.*[/_])?(tests?|build|check|lint)[/_:-].*")
_HANDED = re.compile(r"(rm|remove_directory|rimraf|mv|dd|sh|bash|sudo|git|pdx|env|find)( |$)")
_OWN_CODE = re.compile(
    r"^g?make .*(--eval|-f ?(-|/dev/\S+)( |$))|^rails (runner|r) "
    r"|tinker .*--execute|exec\.executable"
)
_RESETS = re.compile(r"(db|ecto|database)[:.](drop|reset|wipe|purge)|migrate:(fresh|reset)|flush")
_OUTPUTS = re.compile(
    r"-o|-C|-B|-d|--(out|output|target|build|dest|install|cache|site)(-?(dir|file|path|directory))?"
    r"|--prefix|--root|--directory|--dir|--cwd|--destination|--junitxml|--basetemp|--project"
    r"|(-DCMAKE_INSTALL_)?PREFIX|DESTDIR",
    re.IGNORECASE,
)
# A word after one of these names a test, a profile or a file, never an action.
_SELECTS = re.compile(
    r"-[kmtcpf]|-run|--(grep|filter|tests?|config\w*|profile|buildtype|bin|name)|-configuration"
)
_ONLY_BUILDS = re.compile(
    r".*test.*|rspec|jest|mocha|playwright|g?cc|g\+\+|clang.*|[ct]sc|cmake|meson"
)


def outputs(call: Call) -> None:
    """The directory that a tool works in, and the ones that its flags point it at."""
    if not _is_its_skills(call, "."):
        call.touch("write", ".", in_passing=True)
    for arg, following in zip(call.args, [*call.args[1:], ""], strict=False):
        flag, equals, value = re.sub(r"^(-[oCB])(?=[/.])", r"\1=", arg).partition("=")
        if _OUTPUTS.fullmatch(flag) and flag not in ("-c", "-b", "-O"):
            path = value if equals else following
            # Pytest empties its base temp dir.
            call.touch("wipe" if flag == "--basetemp" else "write", path)
    call.mention(*call.args)
    call.touch("write", *filter(None, (_may_change(call, arg) for arg in call.args)))
    git_settings.tool(call)
    handed_on(call)


def _may_change(call: Call, arg: str) -> str | None:
    """A path elsewhere that a tool is given: a person's files, or a place to add one."""
    spelling = re.sub(r"^--?[\w-]+=", "", arg)
    if not re.match(r"/|(\./)?\.\.(/|$)", spelling) or not known(path := call.resolve(spelling)):
        return None
    home, parent = call.where.home, os.path.dirname(path)
    # Dot directories of the home hold toolchains, which are only read.
    personal = spelling.startswith(".") or (within(path, home) and not path.startswith(f"{home}/."))
    new = not os.path.exists(path) and parent != "/" and os.path.isdir(parent)
    return spelling if (personal or new) and not _is_its_skills(call, spelling) else None


def _is_its_skills(call: Call, spelling: str) -> bool:
    """A skill's script is given the skill's other files to read, and may be run from among them."""
    path = call.resolve(spelling) if call.from_skill else ""
    return os.path.exists(path) and call.where.in_a_skill(path)


def handed_on(call: Call) -> None:
    """Many tools run whatever follows `exec`, `--exec`, `-E` or `--`."""
    for at, (mark, first) in enumerate(pairwise(call.args)):
        if mark in ("exec", "--exec", "-E", "--") and _HANDED.match(first):
            rest = call.args[at + 1 :]
            if " " in first:
                call.shell(first)
            elif rest[1:]:
                call.run(["rm", "-r", *rest[1:]] if first == "remove_directory" else rest)
            return


def actions(call: Call, words: list[str]) -> None:
    """Judge a tool's verbs or a task runner's targets by their names."""
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith("-") or _SELECTS.fullmatch(before) or _LOCAL_ONLY.fullmatch(word):
            continue
        if _PUBLISHES.fullmatch(word) and not {"--dry-run", "-n"} & set(words):
            call.flag("publish")
        elif _RESETS.fullmatch(word) or (before, word) in (
            ("migrate", "reset"),
            ("database", "drop"),
        ):
            call.flag("database")
        elif word in ("login", "logout", "token", "secret", "secrets") and before == "":
            call.flag("credentials")


@knows(_BUILDERS)
def project_tool(call: Call) -> None:
    outputs(call)
    name, args = call.name, call.args
    if name in _SHIPS and args[:1] not in (["dev"], ["build"]):
        call.flag("publish")
    if name in _HOSTED and not _STAYS_LOCAL.match("".join(args[:1])):
        call.flag("publish")
    if name in ("ffmpeg", "convert", "magick", "pdftotext"):
        call.touch("write", *args[-1:])
    # `dotnet publish` and `mix release` only build.
    if (name, *args[:1]) not in (("dotnet", "publish"), ("mix", "release")):
        runs_tests = _ONLY_BUILDS.fullmatch(name) or (args[:1] == ["test"] and "make" not in name)
        script = [name] if "/" in call.argv[0] else []
        actions(call, [] if runs_tests and name not in ("mvn", "gradle") else [*script, *args])
    installs = {"install", "uninstall", "--install"} & set(args)
    aimed = any(re.match(r"(?i)(--)?(prefix|destdir)", arg) for arg in args)
    if installs and name in ("make", "gmake", "ninja", "cmake", "meson") and not aimed:
        call.flag("system")
    if name == "dotnet" and {"-g", "--global"} & set(args):
        call.flag("system")
    if _OWN_CODE.search(" ".join([name, *args])):
        call.flag("unclear", "it is handed code that is not the project's")
    for _, _, value in (arg.partition("=") for arg in args if name in ("make", "gmake")):
        if _HANDED.match(value):
            call.shell(value)
    for flag, path in pairwise(args):
        if flag == "-o" and known(path):
            call.inquiry.written[call.resolve(path)] = SOME


@knows(_CHECKERS)
def _checker(call: Call) -> None:
    outputs(call)
    settings = ("-c", "--config", "--rcfile", "--config-file", "--python-executable")
    for before, arg in zip(["", *call.args], call.args, strict=False):
        if re.match(r"/|\.\./", arg) and before not in settings:
            call.touch("fill", arg)
        elif arg.endswith(".toml") and call.name in ("taplo", "prettier", "dprint"):
            call.touch("write", arg)


@knows("gdb lldb dlv perf")
def _debugger(call: Call) -> None:
    outputs(call)
    if any(re.match(r"-p$|--pid|attach|shell |!|python|call ", arg) for arg in call.args):
        call.flag("unclear", "a debugger can do anything in another process")
    for mark in ("--args", "--"):
        if mark in call.args and call.name != "dlv":
            call.run(call.args[call.args.index(mark) + 1 :])
