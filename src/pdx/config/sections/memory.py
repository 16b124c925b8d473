from typing import ClassVar

from pydantic import NonNegativeInt

from pdx.config.section import Section


class Memory(Section):
    table: ClassVar[str] = "memory"

    # Together they leave the longest bundled prompt under 12,000 characters.
    global_chars: NonNegativeInt = 1000
    repo_chars: NonNegativeInt = 1500
