import inspect
import re

import discord
from hypothesis import given, settings
from hypothesis import strategies as st

from pdx.integrations.discord import limits
from pdx.integrations.discord.splitting import clip, split, units

PROSE = st.text("ab 🙂é\n", max_size=150)
CODE = st.builds("\n```{}\n{}\n```\n".format, st.sampled_from(["", "py"]), PROSE)


def letters(text):
    return re.sub(r"```(py)?|\s", "", text)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(PROSE | CODE, max_size=6))
def test_parts_fit_lose_nothing_and_leave_no_block_open(pieces):
    parts = split("".join(pieces), 60)
    assert all(0 < units(part) <= 60 and part.count("```") % 2 == 0 for part in parts)
    assert letters("\n".join(parts)) == letters("".join(pieces))
    for block in (piece.strip() for piece in pieces if "```" in piece):
        assert units(block) > 60 or any(block in part for part in parts)


def test_a_long_block_keeps_its_language_and_its_indents():
    parts = split("```py\n" + "    step()\n" * 4 + "```", 34)
    assert parts == ["```py\n    step()\n    step()\n```"] * 2


def test_text_is_cut_between_words_and_never_inside_a_character():
    assert split("one two three", 8) == ["one two", "three"]
    assert clip("a🙂", 2) == "a"
    assert [len(part) for part in split("x" * 2001)] == [2000, 1]


def test_the_limits_are_those_of_the_installed_library():
    from discord.ext.commands import Paginator

    assert Paginator().max_size == limits.TEXT_UNITS
    assert limits.FILE_BYTES == discord.utils.DEFAULT_FILE_SIZE_LIMIT_BYTES
    assert f"files to upload. Must be a maximum of {limits.FILES}." in inspect.getsource(
        discord.abc
    )
    assert (
        f"up to {limits.CHOICE_CHARACTERS} characters"
        in discord.app_commands.Choice.__doc__.lower()
    )
    assert f"Only up to {limits.CHOICES}" in discord.app_commands.Command.autocomplete.__doc__
