import pytest

from pdx.domain import chains
from pdx.domain.errors import Invalid


@pytest.mark.parametrize(
    ("policy", "held", "new", "expected"),
    [
        ("none", ("triage", []), "design", ("none_selected", None)),
        ("none", ("escalate", ["repair"]), "design", ("none_selected", None)),
        ("held", ("triage", []), "design", ("depends_on_held", "after")),
        ("held", ("escalate", []), "design", ("depends_on_held", "after")),
        ("held", ("triage", []), "escalate", "cannot wait"),
        ("held", None, "design", "needs a held task"),
        ("auto", None, "design", ("flat_no_held_task", None)),
        ("auto", None, "escalate", ("flat_no_held_task", None)),
        ("auto", ("triage", ["about"]), "design", ("depends_on_held", "after")),
        ("auto", ("triage", []), "escalate", ("source_from_held", "about")),
        ("auto", ("escalate", ["repair", "gate"]), "design", "Repair Alert"),
        ("auto", ("escalate", ["about"]), "design", ("depends_on_held_escalation", "after")),
        ("auto", ("escalate", ["gate"]), "design", ("depends_on_held_escalation", "after")),
        ("auto", ("escalate", ["after"]), "design", ("flat_held_escalation_without_source", None)),
        ("auto", ("escalate", ["repair"]), "escalate", ("flat_escalation_from_escalation", None)),
        ("auto", ("escalate", ["about"]), "escalate", ("flat_escalation_from_escalation", None)),
        ("auto", ("escalate", []), "escalate", ("flat_escalation_from_escalation", None)),
        ("atuo", None, "design", "Did you mean 'auto'"),
    ],
)
def test_the_policy_table(policy, held, new, expected):
    kind = chains.held_kind(*held) if held else "nothing"
    if isinstance(expected, str):
        with pytest.raises(Invalid, match=expected):
            chains.link(policy, kind, new)
    else:
        assert chains.link(policy, kind, new) == expected
