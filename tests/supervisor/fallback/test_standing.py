from pdx.harness.protocol import Entry
from pdx.supervisor.fallback.standing import gist


def step(command, result, is_error=False):
    call = Entry.call("", "Bash", {"command": command})
    return [call, Entry("", "tool_result", result, is_error=is_error)]


def test_the_note_keeps_words_calls_failures_and_only_the_last_result():
    entries = [
        Entry("", "system", "Hook ran."),
        Entry("", "assistant", "First the parser,\nthen its tests."),
        *step("cat parser.py", "def parse(): ..."),
        *step("pytest", "1 failed", is_error=True),
        *step("git status", "M parser.py"),
    ]
    assert gist(entries) == [
        "said: First the parser, then its tests.",
        "ran: Bash cat parser.py",
        "ran: Bash pytest",
        "error: 1 failed",
        "ran: Bash git status",
        "got: M parser.py",
    ]


def test_a_long_run_keeps_its_plan_and_its_last_step_in_what_a_retry_is_given():
    entries = [Entry("", "assistant", "x" * 5000) for _ in range(50)]
    entries.append(Entry("", "assistant", "The plan."))
    for count in range(500):
        entries += step(f"step {count} {'y' * 5000}", "z" * 5000)
    lines = gist(entries)
    assert "said: The plan." in lines
    assert lines[-2].startswith("ran: Bash step 499 ")
    assert len("\n".join(lines)) < 3600
