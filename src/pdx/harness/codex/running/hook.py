"""Passes one of Codex's hook events to `pdx hook`, and gives the answer in the form that it takes.

Each launch gets a copy, run as `python -I -S hook.py HALT BASH PDX_HOOK... EVENT`, so it imports
nothing of ours. HALT is the file that ends a turn. BASH, unless empty, must run each shell line.
"""

import json
import shlex
import subprocess
import sys

UNDECIDED = "The gate could not decide, so this call did not run."


def main(halt: str, bash: str, *box: str) -> int:
    event, name = sys.stdin.buffer.read(), box[-1]
    try:
        printed = subprocess.run(box, input=event, stdout=subprocess.PIPE, check=True).stdout
        answer = dict(json.loads(printed or "{}"))
    except (OSError, ValueError, TypeError, subprocess.CalledProcessError):
        answer = {}
    # Codex lets no hook end a turn, so the session does that before the next request.
    if answer.pop("continue", True) is False:
        with open(halt, "w", encoding="utf-8") as file:
            file.write(answer.pop("stopReason", ""))
    if name != "PreToolUse":
        print(json.dumps(answer))
        return 0
    decided = answer.get("hookSpecificOutput", {})
    if decided.get("permissionDecision") != "allow":
        print(decided.get("permissionDecisionReason") or UNDECIDED, file=sys.stderr)
        return 2
    # An `allow` that changes nothing would block the call. Silence lets it run.
    if bash and (call := json.loads(event))["tool_name"] == "Bash":
        line = shlex.join(["exec", bash, "-c", call["tool_input"]["command"]])
        changed = {"permissionDecision": "allow", "updatedInput": {"command": line}}
        print(json.dumps({"hookSpecificOutput": {"hookEventName": name, **changed}}))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
