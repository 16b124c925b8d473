"""The scratch repo, and the fagent script that plays five roles in it."""

from pathlib import Path
from typing import Any

ROLES = ("pandora", "envy", "toil", "greed", "war")

BUG = "Three mugs are billed as one"
BUG_BODY = "A customer put three mugs in the cart and was charged for one."
WISH = "Offer discount codes"
ANSWER = "Percentages, please."

_CART = '''\
def total(lines):
    """The cost in cents of (price, quantity) pairs."""
    return sum({} for price, quantity in lines)
'''
_DISCOUNT = """\
CODES = {"HOPE10": 10}


def discounted(cents, code):
    return cents * (100 - CODES.get(code, 0)) // 100
"""
_TEST = """\
import unittest

import {module}


class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual({module}.{call}, {expected})
"""

FILES = {
    "README.md": "# Shop\n\nA scratch repo for the demo.\n",
    "cart.py": _CART.format("price"),
    "test_cart.py": _TEST.format(module="cart", call="total([(500, 1)])", expected=500),
}

# What War writes for each task.
_FIX, _NOTE, _FEATURE = "Charge for each item", "Start a changelog", "Add discount codes"
_CHANGES = {
    _FIX: {
        "cart.py": _CART.format("price * quantity"),
        "test_quantity.py": _TEST.format(module="cart", call="total([(500, 3)])", expected=1500),
    },
    _NOTE: {"CHANGELOG.md": "# Changelog\n\n- The total counts every item.\n"},
    _FEATURE: {
        "discount.py": _DISCOUNT,
        "test_discount.py": _TEST.format(
            module="discount", call='discounted(1500, "HOPE10")', expected=1350
        ),
    },
}


def handlers(repo: Path, check: list[str], pause: float) -> list[dict[str, Any]]:
    """`pause` is how long each agent lingers, so that a person can follow."""

    def on(capability: str, title: str, *steps: dict[str, Any]) -> dict[str, Any]:
        linger = _do("sleep", seconds=pause)
        return {"capability": capability, "title": title, "steps": [linger, *steps]}

    def build(title: str) -> dict[str, Any]:
        flags = ["--worktree", "--land"]
        return _do("enqueue", capability="execute", title=title, repo=str(repo), flags=flags)

    def work(title: str) -> list[dict[str, Any]]:
        return [
            *(_do("write", path=path, text=text) for path, text in _CHANGES[title].items()),
            _do("run", argv=check),
            _do("commit"),
            _do("artifact", kind="report", body="The tests pass. Committed as {commit}."),
        ]

    stumble = _do("fail", first=1, reason="the package mirror timed out")
    question = "Should a code take off a percentage or a fixed amount?"
    return [
        on("intake", "", _do("enqueue", capability="triage", title="Fix the cart total")),
        on("triage", "cart", build(_FIX), build(_NOTE)),
        on("triage", "", build(_FEATURE)),
        on("execute", _FIX, stumble, *work(_FIX)),
        *(on("execute", title, *work(title)) for title in (_NOTE, _FEATURE)),
        on(
            "design",
            "",
            _do("say", text=question),
            _do("enqueue", capability="escalate", title=question, body="pdx attach {run}"),
            _do("hold"),
        ),
        {
            "role": "greed",
            "message": "",
            "steps": [
                _do("artifact", kind="design", title="Codes take off a percentage"),
                _do("enqueue", capability="triage", title="Build the agreed design"),
                _do("complete"),
            ],
        },
        {
            **on("escalate", _FIX, _do("replay", reason="the mirror is back")),
            "alert_kind": "task_failed",
        },
        on("escalate", ""),
    ]


def _do(step: str, **keys: Any) -> dict[str, Any]:
    return {"do": step, **keys}
