"""Outside text, made fit to stand in a message that a harness takes for its user's."""

import json
import re

from pdx.system.masking import known

# A harness attaches the file that `@path` names, with no tool call for the gate to see. It marks
# its own words with tags such as `<a-b>`. The rest would break a line, or could not be encoded.
_ACTIVE = re.compile(
    r"(?<![!-~])@|<(?=/?[a-z]+-[a-z]|/?file\b)"
    "|[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def as_data(value: object) -> str:
    """One line of JSON, which its text cannot end, and in which a harness acts on nothing."""
    line = known.masked(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
