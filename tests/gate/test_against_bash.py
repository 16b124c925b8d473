"""The gate reads a line as bash does. These lines run only `probe`, which logs its arguments."""

import random

from pdx.gate.shell.state import exact
from pdx.gate.shell.walk import Walker

PROBE = 'probe() { echo "probe${1+ }$*" >> "$LOG"; }\n'
WORDS = [
    *(
        "a",
        "'b c'",
        '"d e"',
        "f\\ g",
        "h''i",
        "$V",
        '"$V"',
        "${V}x",
        "${V%c}",
        "{j,k}l",
        "$'m\\x41'",
    ),
    *(
        '"\\$V"',
        "'$V'",
        "n#o",
        "p\\\nq",
        "\\\n r",
        '"it\'s"',
        "s=t",
        "src/*.py",
        "'*'",
        '$"u"',
        "-",
    ),
    *("$(@)", '"$(@)"', "`probe w`", "<(@)", "${E:-$(@)}", '"${E:-`probe v`}"', "$((1+$(@)+1))"),
]
FORMS = [
    *(
        "@; @",
        "@ && @",
        "@\n@",
        "@ | @",
        "@ | @ | @\n@",
        "( @ )",
        "{ @; }",
        "@ # it's\n@",
        "! @ || @",
    ),
    *("if @; then @; else @; fi", "for x in 1 2; do @; done", "case a in a) @;; esac", "@ &\nwait"),
    *("f() { @; }; f", "X=$(@)", "[[ -n $(@) ]]", '[ -n "$(@)" ]', 'export Y="$(@)"', "@ &&\n@"),
    *(
        "while @; do @; break; done",
        "time @",
        "Z=($(@))",
        "(( 1 + $(@) + 1 ))",
        "@\n\n# c\n@",
        "@ |\n@",
    ),
]
HEREDOCS = [
    *(
        "@ <<E\n$(@)\nE",
        "@ <<E\n  `probe h` $(@)\nE",
        "@ <<'E' && @\n$(\nE",
        "@ <<E | @ && @\nx\nE",
    ),
    *(
        "@ <<-E\n\t$(@)\n\tE",
        "@ <<E >/dev/null\nE x\nE",
        "@ <<E\nE",
        '@ <<"E"\n\'\nE',
        "@ <<E\n\\\nE\nE",
    ),
    *(
        "@ <<E\nEx\n E\nE",
        "@ <<E || @\n\\$(x) $V\nE",
        "@ <<E\n\n$(@)\nE",
        "@ <<E 2>&1 | @\n'$(@)'\nE",
    ),
]
TAILS = ["", "", "", " >/dev/null", " 2>&1 y", " </dev/null z", " <<<$V", " >/dev/null 2>&1"]


def fill(rng, form, depth):
    head, *rest = form.split("@")
    return head + "".join(command(rng, depth) + part for part in rest)


def command(rng, depth):
    if depth and rng.random() < 0.4:
        return fill(rng, rng.choice(FORMS), depth - 1)
    words = [word for word in WORDS if depth or "@" not in word]
    args = [fill(rng, rng.choice(words), 0) for _ in range(rng.randint(0, 2))]
    name = rng.choice(["probe", "probe", "\\probe", "pro'be'", "A=1 probe"])
    return " ".join([name, str(rng.randrange(10**6)), *args]) + rng.choice(TAILS)


def line_of(rng):
    parts = [fill(rng, rng.choice(HEREDOCS), 0)] * (rng.random() < 0.3) + [command(rng, 2)]
    return "V='b c'; E=\n" + "\n".join([command(rng, 1), *parts])


def test_every_command_that_bash_runs_was_seen_with_the_same_words(scene, box):
    rng, log, understood = random.Random(7), box.root / "log", 0
    rounds = 200
    for line in (line_of(rng) for _ in range(rounds)):
        walker = Walker(scene.where)
        walker.line(line, str(scene.repo))
        if any(found.rule == "unclear" for found in walker.findings):
            continue
        understood += 1
        log.write_text("")
        box.run("bash", "-c", PROBE + line, env={"LOG": log}, cwd=scene.repo, check=False)
        seen = {found.commands[-1] for found in walker.findings if found.commands}
        # Where a word comes from a substitution, only the command's number can be compared.
        vague = {text.split()[1] for text in seen if text.startswith("probe") and not exact(text)}
        ran = log.read_text().splitlines()
        assert [r for r in ran if r not in seen and r.split()[1] not in vague] == [], line
    assert understood > rounds / 2
