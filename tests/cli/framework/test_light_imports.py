"""Each runs in a process of its own, since what is changed stays changed."""

import sys

BEGIN = "from pdx.cli.framework import light_imports; light_imports.begin()\n"
DATACLASSES = """
from dataclasses import FrozenInstanceError, dataclass, field, replace

for slots in (False, True):
    @dataclass(frozen=True, order=True, slots=slots)
    class Point:
        x: int
        near: tuple = field(default=(), compare=False)

    one = Point(1)
    print(one, one == Point(1, (2,)), one != Point(2), one == 1, one < replace(one, x=3))
    print(len({one, Point(1)}), Point.__eq__.__qualname__)
    for change in (lambda: setattr(one, "x", 2), lambda: delattr(one, "x")):
        try:
            change()
        except FrozenInstanceError as error:
            print(error)
"""


def said(box, code):
    return box.run(sys.executable, "-c", code).stdout


def test_dataclasses_behave_as_they_did(box):
    usual = said(box, DATACLASSES)
    assert usual.count("cannot") == 4
    assert said(box, BEGIN + DATACLASSES) == usual


def test_pydantic_validates_without_looking_for_plugins_and_can_still_find_them(box):
    code = """if True:
        import sys, pydantic
        print(pydantic.TypeAdapter(int).validate_python("4"), "importlib.metadata" in sys.modules)
        from pydantic.plugin._loader import PYDANTIC_ENTRY_POINT_GROUP as group
        print(group)
    """
    assert said(box, BEGIN + code) == "4 False\npydantic\n"


def test_what_was_hidden_from_structlog_can_be_imported_afterwards(box):
    code = "import sys; light_imports.load_structlog(); print('rich' in sys.modules); import rich"
    assert said(box, BEGIN + code) == "False\n"
