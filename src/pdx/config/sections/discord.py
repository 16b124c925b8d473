"""Who may reach the box through Discord, and where it posts."""

import re
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, PositiveInt

from pdx.config.section import Section
from pdx.config.sections.notify import SecretFile


def _snowflake(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{14,18}", str(value)) or int(str(value)) >= 2**63:
        raise ValueError(
            "must be a Discord id, such as 123456789012345678, not a name. To copy one, turn on "
            "Developer Mode in Discord's settings and right-click the user or the channel"
        )
    return int(str(value))


Snowflake = Annotated[int, BeforeValidator(_snowflake)]


class Discord(Section):
    table: ClassVar[str] = "discord"

    users: tuple[Snowflake, ...] = ()
    channel: Snowflake | None = None
    token_file: SecretFile | None = None
    attachment_bytes: PositiveInt = 25 * 1024 * 1024
