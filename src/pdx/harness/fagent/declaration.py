"""The role names the program, and the box knows nothing about it."""

from pdx.domain.harnesses import Declaration

DECLARATION = Declaration(kind="fagent", shows_transcript=False)
