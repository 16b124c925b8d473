"""Lines that would take the gate minutes or gigabytes. They are classified, never run."""

import shlex

_BIG = "A=" + "a" * 90_000 + "; "


def _nested(form, times, line="ls"):
    for _ in range(times):
        line = form(line)
    return line


def _python(code):
    return f"python - <<'EOF'\n{code}\nEOF"


BLOWUPS = {
    "long pipeline": lambda: "cat a | " * 45_000 + "cat",
    "dense pipeline": lambda: "a|" * 60_000 + "a",
    "broken pipeline": lambda: "a|" * 2400 + ")(" * 60_000,
    "long list": lambda: "ls;" * 40_000,
    "long word": lambda: "x" * 50_000_000,
    "many words": lambda: "touch " + "a " * 60_000,
    "broken syntax": lambda: ")(" * 60_000,
    "subshells": lambda: "( " * 20_000 + "ls" + " )" * 20_000,
    "groups": lambda: "{ " * 20_000 + "ls" + "; }" * 20_000,
    "substitutions": lambda: "echo " + "$(echo " * 10_000 + ")" * 10_000,
    "defaults": lambda: "echo " + "${A:-'' " * 30 + "}" * 30,
    "braces": lambda: "echo " + "{a,b}" * 40,
    "wide braces": lambda: _BIG + "echo " + "$A" * 80 + "{a,b}" * 9,
    "many braces": lambda: "touch " + ("{a,b}" * 9 + " ") * 2500,
    "globs": lambda: "ls " + "*/../" * 40 + "nothing",
    "variables": lambda: _BIG + "echo " + "$A" * 15_000,
    "files": lambda: _BIG + "echo $A > f; cat " + "f " * 15_000,
    "printf": lambda: _BIG + 'printf "$A%s" ' + "a " * 15_000,
    "xargs": lambda: _BIG + "echo $A | xargs -I@ echo " + "@" * 30_000,
    "nested bash -c": lambda: _nested(lambda line: f"bash -c {shlex.quote(line)}", 12),
    "nested eval": lambda: "eval " * 20_000 + "ls",
    "doubling eval": lambda: 'A=\'eval "$A"; eval "$A"\'; eval "$A"',
    "wrappers": lambda: "env " * 30_000 + "ls",
    "doubling wrappers": lambda: "watch " * 25 + "ls -l",
    "loops": lambda: "for a in 1 2 3 4 5 6 7 8 9; do " * 9 + "ls; " + "done; " * 9,
    "functions": lambda: "".join(f"f{n}() {{ f{n + 1}; f{n + 1}; }}; " for n in range(30)) + "f0",
    "many here-documents": lambda: "cat <<E\nE\n" * 500_000,
    "huge here-document": lambda: "cat > a <<'E'\n" + "text\n" * 10_000_000 + "E",
    "expanded here-document": lambda: "cat > a <<E\n" + "$A" * 4_000_000 + "\nE",
    "script in a here-document": lambda: "bash <<'E'\n" + "ls\n" * 1_000_000 + "E",
    "long Python": lambda: _python("a = [1]\n" * 500_000),
    "nested Python": lambda: _python("a" + "+a" * 50_000),
    "Python functions": lambda: _python("def f(a): f(a)\n" * 8000),
    "Python strings": lambda: _python(
        f"a = '{'a' * 90_000}'\nb = f'{'{a}' * 50}'\nopen(f'{'{b}' * 5000}')"
    ),
    "backtracking": lambda: "node -e " + shlex.quote("qx(" * 40_000),
}
