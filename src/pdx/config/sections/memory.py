"""What the box keeps from one run for the next, and the curator who proposes more of it."""

from typing import ClassVar

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, StrictBool

from pdx.config.section import Section


class Memory(Section):
    table: ClassVar[str] = "memory"

    # Together they leave the longest bundled prompt under 12,000 characters.
    global_chars: NonNegativeInt = 1000
    repo_chars: NonNegativeInt = 1500


class Curator(Section):
    table: ClassVar[str] = "curator"

    enabled: StrictBool = False
    after_tasks: PositiveInt = 3
    quiet_seconds: NonNegativeFloat = 600
