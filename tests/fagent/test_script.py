import json

import pytest

from pdx.fagent import script
from pdx.fagent.agent import main
from pdx.fagent.session import Failure
from tests.support.fagent import do, on, on_message


@pytest.fixture
def load(tmp_path):
    def read(content):
        file = tmp_path / "script.json"
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return script.load(str(file))

    return read


def test_the_first_handler_whose_tests_all_hold_wins(load):
    handlers = [
        on_message("", do("say", text="message")),
        on("execute", do("say", text="toil"), role="toil"),
        on("execute", do("say", text="fix"), title=r"^Fix (?P<thing>\w+)"),
        on("execute", do("say", text="other")),
    ]
    loaded = load({"handlers": handlers})
    facts = {"role": "war", "capability": "execute", "title": "Fix cart now"}
    assert script.choose(loaded, "task", facts) == [do("say", text="fix")]
    assert facts["thing"] == "cart"
    assert script.choose(loaded, "task", facts | {"title": "Add"}) == [do("say", text="other")]
    assert script.choose(loaded, "task", facts | {"capability": "triage"}) is None


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("{", "Expecting"),
        ([], "must be a JSON object"),
        ({"handler": []}, "no key 'handler'"),
        ({"handlers": [{"capability": "x"}]}, "needs the key 'steps'"),
        ({"handlers": [{"on": "exit", "steps": []}]}, "not 'exit'"),
        ({"handlers": [on("(")]}, "missing )"),
        ({"handlers": [on("x", do("dance"))]}, "needs a 'do' from"),
        ({"handlers": [on("x", do("write"))]}, "needs the key 'path'"),
        ({"handlers": [on("x", do("fail", once=True))]}, "no key 'once'"),
    ],
)
def test_a_bad_script_is_refused_with_its_fault(load, content, says):
    with pytest.raises(Failure, match="CONFIG_ERROR") as refusal:
        load(content)
    assert says in str(refusal.value)


def test_without_a_script_it_prints_its_usage(capsys):
    assert main(["--help"]) == 1
    assert "python -m pdx.fagent SCRIPT.json" in capsys.readouterr().err
