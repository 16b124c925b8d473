"""Which lines count as the box's own commands. They are classified, never run."""

import pytest

from pdx.harness import shell


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("pithos inbox", 1),
        ('pithos task claim --run "$PITHOS_RUN_ID" 2>&1', 1),
        ("pdx status && pithos search 'a (b) $c `d`; e'", 2),
        ("pithos task enqueue --stdin <<'EOF'\n$(x) `y`\nEOF\npithos inbox", 2),
        ("pithos task enqueue --stdin <<EOF\nplain\nEOF", 1),
    ],
)
def test_a_line_of_only_the_boxs_commands(line, count):
    assert len(shell.box_commands(line)) == count


@pytest.mark.parametrize(
    "line",
    [
        *("", "ls", "pithosx", "./pithos inbox", "env pithos inbox", "PATH=. pithos inbox"),
        *("pithos inbox; ls", "pithos inbox | cat", "pithos inbox & ls", "pithos inbox\nls"),
        *("pithos $(ls)", 'pithos "`ls`"', "pithos <(ls)", "pithos ${x:-$(ls)}", "pithos $[x]"),
        *("pithos inbox > f", "pithos inbox < f", "{ pithos inbox; } > f", "pithos inbox >&f"),
        *("pithos x <<EOF\n$(ls)\nEOF", "pithos x <<'EOF'\na\nEOF\nls", "pithos x <<'EOF' | sh"),
        *("pithos() { ls; }; pithos", "for PATH in .; do pithos; done", "pithos 'open"),
    ],
)
def test_a_line_that_could_do_anything_else(line):
    assert not shell.box_commands(line)
