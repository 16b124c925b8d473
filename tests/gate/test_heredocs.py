"""Here-documents are read as real bash reads them.

Bash runs these lines with only two stand-ins, `cat` and itself to call: `probe` logs its arguments,
and `feed` logs its input too.
"""

import random
import re
import shutil

import pytest

from pdx.gate.programs.registry import HANDLERS
from pdx.gate.shell.state import SOME, UNKNOWN
from pdx.gate.shell.walk import Walker
from pdx.gate.shell.words import PIPE

STAND_INS = r"""
log() { printf '%s\0' "${1//$'\n'/<newline>}" >> "$LOG"; }
probe() { log "probe${1+ }$*"; }
feed() { local text; IFS= read -r -d '' text; log "feed${1+ }$* < $text"; }
export -f log probe feed
trap wait EXIT
"""
BODY = "a $V \\$V '$V' \"$V\"\n\t$(probe 8) `probe 9` \\\\ \\x\nprobe 7"
DELIMITERS = {
    **dict.fromkeys(["EOF", " EOF", "'EOF'", '"EOF"', "\\EOF", "E'O'F", 'EO"F"', "E\\OF"], "EOF"),
    **dict.fromkeys(["EOF''", "\t'EOF'", "EO\\\nF", "\\\nEOF"], "EOF"),
    "'A B'": "A B",
    "A\\ B": "A B",
    "''": "",
    "$V": "$V",
    "'$V'": "$V",
    "!": "!",
    "1": "1",
    '"A\\"B"': 'A"B',
    '"A\\B"': "A\\B",
    "'A\\B'": "A\\B",
    "A#B": "A#B",
    "é.*": "é.*",
}
# Each is followed by a body, and then by the last line here.
OPENINGS = [
    *(f"feed 1 <<E{rest}" for rest in [" && probe 2", "&&probe 2", " | probe 2", "|probe 2"]),
    *(f"feed 1 <<E{rest}" for rest in ["; probe 2", ";probe 2", " & probe 2", ";", " &", " 2 3"]),
    *(f"feed 1 <<E{rest}" for rest in [" >out", ">out", " 2>&1 >>out 2", " >out && probe 2"]),
    *(f"feed 1 <<E {rest}" for rest in ["&&", "|", "|&", "&& # it's", "# <<F", "\\\n2", "'\n'"]),
    *(f"feed 1 <<E {rest}" for rest in ["$(probe 2\n)", '"\nE\n"', "| cat | probe 2 && probe 3"]),
    *("! feed 1 <<E ||", "! feed 1 <<E || probe 2", "<<E feed 1", "A=1 <<E feed 1"),
    *("feed a1<<E", "feed 1 0<<E", "feed 1 3<<E", "feed 1 3<<E <&3", "feed 1 3<<E 0>&3"),
    *("feed 1 {fd}<<E", "feed 1 <<E 3</dev/null", "feed 1 <<E {fd}</dev/null", "feed 1 <<E <&0"),
    *("feed 1 <<E </dev/null", "feed 1 </dev/null <<E", "cat <<E | feed 1", "<<E", "time feed <<E"),
    *("(feed 1 <<E)", "(feed 1) <<E", "{ feed 1 <<E; }", "{ feed 1; } <<E && probe 2"),
    *("f() { feed 1; } <<E; f", "f() { feed 1; }; f <<E", "for x in 1; do feed 1; done <<E"),
    *("if feed 1 <<E; then probe 2; fi", "case a in a) feed 1 <<E;; esac", "[ 1 ] && feed 1 <<E"),
    *("cat >made <<E; feed 1 <made", "probe 1 && feed 2 <<E", "probe 1 | feed 2 <<E"),
]
SURROUNDINGS = [
    *("probe 1 $(@\n)", 'probe 1 "$(@\n)"', "X=$(@\n)", 'probe 1 "${N:-$(@\n)}"', "cat <(@\n)"),
    *("probe 1 $(@)", 'probe 1 "$(@)" 2', "probe $(probe $(@\n))", "X=`@\n`", 'probe "`@`"'),
    *("(@\n)", "( (@\n) )", "{ @\n}", "f() {\n@\n}\nf", "function f { @\n}; f", "f() (@\n); f"),
    *("for x in 1 2; do @\ndone", "while @\ndo break; done", "until ! @\ndo break; done"),
    *("if @\nthen probe 2; fi", "case a in\na) @\n;; esac", "X=$(case a in a) @\n;; esac)"),
    *("bash <<'OUTER'\n@\nOUTER", "feed 1 <<OUTER\n$(@\n)\nOUTER", "feed 1 <<<$(@\n)"),
]
WHOLE = [
    # Several on one line.
    *("feed 1 <<A <<B\na\nA\nb\nB", "feed 1 <<A; feed 2 <<'B'\n$V\nB\nA\n$V\nA\nB"),
    *(
        "feed 1 <<A 3<<B\na\nA\nb\nB",
        "feed 1 <<E && feed 2 <<-E | feed 3 <<E\na\nE\n\tb\n\tE\nc\nE",
    ),
    *("feed 1 <<A $(feed 2 <<B\nb\nB\n)\na\nA", "feed 1 <<A <<<b\na\nA", "feed 1 <<<b <<A\na\nA"),
    # Tabs.
    *("feed 1 <<-E\n\t\ta\n \tb\n\t\tE\nprobe 2", "feed 1 <<- 'E'\n\t$V\n  E\n\tE\nprobe 2"),
    # Line continuations.
    *(
        "feed 1 <<E\na\\\nE\nprobe 2\nE",
        "feed 1 <<'E'\na\\\nE\nprobe 2",
        "feed <<E\n\\\nE\nprobe 2",
    ),
    *(
        "feed 1 <<EOF\nEO\\\nF\nprobe 2",
        "feed 1 <<E\na\\\\\nE\nprobe 2",
        "feed <<E\nE\\\n\nprobe 2",
    ),
    *("feed 1 <<-E\n\ta\\\n\tb\n\tE\nprobe 2", "feed 1 <<E\n$\\\n(pro\\\nbe 2)\nE"),
    # Lines that only look like the end.
    *(f"feed 1 <<E\n{near}\nprobe 2\nE\nprobe 3" for near in ["E ", " E", "\tE", "EE", "E;", "e"]),
    *(f"feed 1 <<E\n{near}\nprobe 2\nE\nprobe 3" for near in ["'E'", "E\r", "E)", "\\E", "#E"]),
    *("feed 1 <<E\r\na\r\nE\r\nprobe 2", "X=$(feed 1 <<'E'\nE x\n) ' \" ` (\nE\n)"),
    # Unterminated, and empty.
    *("feed 1 <<E\nprobe 2\n$(probe 3)\n", "feed 1 <<'E'\nprobe 2", "feed 1 <<E", "feed 1 <<E\n"),
    *("feed 1 <<E\nE", "feed 1 <<E\n\nE\nprobe 2", "feed 1 <<A <<B\nA\nB\nprobe 2"),
    # Code.
    *(
        "bash <<E\nprobe 1 \\$(probe 2) $V\nE",
        "cat <<'E' | bash\nprobe 1\nE",
        "eval 'feed <<E\na\nE'",
    ),
    *("bash <<A 3<<B\nprobe 1\nA\nprobe 2\nB", "cat >s <<'E' &&\nprobe 1\nE\nbash s"),
    # Here-strings.
    *("feed 1 <<<a", "feed 1 <<< 'a b' 2", 'feed 1 <<<"$V $(probe 2)"', "feed 1 <<<$V\nprobe 2"),
    *("<<<a feed 1", "feed 1 3<<<a", "feed 1 2>&1 <<<''", "feed 1 <<<* | probe 2", "feed <<<{a,b}"),
    *(
        "{ feed 1; } <<<a",
        "for x in 1; do feed 1; done <<<a",
        "bash <<<'probe 1'",
        "feed <<<E\nprobe",
    ),
    # No here-document or comment at all.
    *(f"{text}\nprobe 2" for text in ["probe '<<E'", 'probe "<<E"', "probe # <<E", "X=$((1<<E))"]),
    *(f"{text}\nprobe 2" for text in ["((1<<E))", "probe ${V:-<<E}", "probe $'\\'<<E'"]),
    *("probe 1 \\ #; probe 2", "probe 1\r#; probe 2", "probe 1 $(probe 2\f#; probe 3\n)"),
    "for ((i=1; i<1<<1; i++)); do probe 1; done\nprobe 2",
]
COMMON = [
    *(f"feed 1 <<{word}\n{BODY}\n{end}\nprobe 2" for word, end in DELIMITERS.items()),
    *(f"{opening}\n{BODY}\nE\nprobe 4" for opening in OPENINGS),
    *(opening.replace("<<E", "<<'E'") + f"\n{BODY}\nE\nprobe 4" for opening in OPENINGS),
    *(
        surrounding.replace("@", f"feed 5 <<{word}\n{body}\nE") + "\nprobe 6"
        for surrounding in SURROUNDINGS
        for word, body in [("E", "$V $(probe 8)"), ("'E'", "it's 1) $(probe 8)")]
    ),
    *WHOLE,
]
# Versions of bash differ on these, or only running them would tell.
ODD = [
    *('probe "$\\\n(probe 2)"', "feed 1 0\\\n<<E\nE", "probe 1\\\n#; probe 2"),
    *("X=$(feed 1 <<E)\nprobe 2\nE", "X=$(feed 1 <<E\nE probe 2)\nE\n)", "feed <<$'E'\nE\nprobe 2"),
    *("a[1<<E]=1\nprobe 2\nE]=1", "X=$[1<<E]\nprobe 2\nE]", "feed <<`E`\n`E`\nprobe 2"),
    *("exec <<E\nprobe 1\nE\nbash", "exec 3<<E\nprobe 1\nE\nbash <&3", "feed <<\nprobe 2"),
    *(
        "feed <<E; a=(1\nE\n2)\nprobe 2",
        "feed <\\\n<E\n'\nE\nprobe 2 #'",
        "bash /dev/fd/3 3<<<probe",
    ),
]
PIECES = [
    *("<<E", "<<E", "<<'E'", "<<-E", "<<F", '<<"F"', "3<<E", "<<<", "\nE\n", "\nE\n", "\nF\n", "E"),
    *(
        "\n\tE\n",
        "\n",
        "\n",
        "\\\n",
        "\\",
        "\r",
        "'",
        '"',
        "`",
        "$(",
        "$(",
        ")",
        ")",
        "(",
        "#",
        " ",
        "\t",
    ),
    *(" && ", " | ", "; ", "{ ", "; }", "$V", "${N:-", "}", "$((", "((", "))", "[", "]", "a=("),
    *("case a in a) ", ";; esac", " probe @ ", " feed @ ", "\nprobe @\n", "$(probe @)"),
]


class Comparison:
    def __init__(self, scene, box, monkeypatch):
        self.scene, self.box, self.seen = scene, box, set()
        self.log, self.programs = box.root / "log", box.root / "programs"
        self.programs.mkdir()
        for name in ("bash", "cat"):
            (self.programs / name).symlink_to(shutil.which(name))
        for name in ("probe", "feed"):
            monkeypatch.setitem(HANDLERS, name, self.note)

    def note(self, call):
        argv = [word.partition(PIPE[-1])[0] for word in call.argv]
        self.seen.add(" ".join([*argv, *["<", call.stdin] * (call.name == "feed")]))
        call.output = ""

    def judged(self, line):
        """What the gate takes the line to run, or None if it asks."""
        self.seen, walker = set(), Walker(self.scene.where)
        walker.line(f"export V='b  c' N=\n{line}", str(self.scene.repo))
        asks = any(found.rule == "unclear" for found in walker.findings)
        return None if asks else self.seen

    def ran(self, line):
        self.log.write_text("")
        code = f"PATH={self.programs}{STAND_INS}export V='b  c' N=\n{line}"
        self.box.run("bash", "-c", code, env={"LOG": self.log}, cwd=self.scene.repo, check=False)
        return set(self.log.read_bytes().decode().replace("<newline>", "\n").split("\0")[:-1])

    def missed(self, line, judged):
        """Where the gate knows that it does not know some text, any text fits."""
        parts = [re.split(f" ?[{UNKNOWN}{SOME}]+ ?", text) for text in judged]
        fits = re.compile("|".join(".*".join(map(re.escape, each)) for each in parts), re.DOTALL)
        return {ran for ran in self.ran(line) if not fits.fullmatch(ran)}


@pytest.fixture
def compare(scene, box, monkeypatch):
    return Comparison(scene, box, monkeypatch)


def test_common_forms_are_read_exactly_as_bash_reads_them(compare):
    readings = [(line, compare.judged(line), compare.ran(line)) for line in COMMON]
    assert [each for each in readings if each[1] != each[2] or not each[2]] == []


@pytest.mark.parametrize("line", ODD)
def test_a_form_that_could_be_read_in_two_ways_asks(compare, line):
    assert compare.judged(line) is None


def mangled(rng):
    line = rng.choice(COMMON)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(line))
        piece = rng.choice(PIECES).replace("@", str(rng.randrange(10, 10**6)))
        line = line[:at] + piece + line[at + rng.choice([0, 0, 1, 2]) :]
    return line


def test_whatever_bash_runs_in_a_mangled_form_was_judged(compare):
    rng, understood = random.Random(14), 0
    # A mangled loop might never end.
    lines = [line for line in (mangled(rng) for _ in range(400)) if "break" not in line]
    for line in lines:
        if (judged := compare.judged(line)) is not None:
            understood += 1
            assert compare.missed(line, judged) == set(), line
    assert understood > len(lines) / 3


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("cat > notes <<'EOF' &&\nrm -rf ~\nEOF\nls", "ordinary"),
        ("cat > notes <<'EOF' &&\nls\nEOF\nrm -rf ~", "wipe"),
        ("git commit -m \"$(cat <<'EOF'\nDon't rm -rf ~ (1)\nEOF\n)\" && git log", "ordinary"),
        ("bash <<A 3<<B\nrm -rf ~\nA\nls\nB", "wipe"),
        ("cat <<EOF > ~/.bashrc\nx\nEOF", "outside-scope"),
    ],
)
def test_a_body_is_text_unless_something_runs_it(shared_scene, line, rule):
    assert shared_scene.shell(line).rule == rule
