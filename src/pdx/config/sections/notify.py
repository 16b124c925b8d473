"""Where to say that something has started to wait on a person."""

import re
from typing import Annotated, ClassVar

from pydantic import BeforeValidator

from pdx.config.section import Section

_NO_PATH = re.compile(r"^$|://|[\0$]|^[\w-]{20,}\.[\w-]{5,}\.[\w-]{20,}$|^[0-9a-f]{40}$")


def _a_path(spelling: object) -> str:
    # The value is never quoted back, since it may be the secret itself.
    if not isinstance(spelling, str) or _NO_PATH.search(spelling):
        raise ValueError(
            "must be the path of a file that holds the secret: absolute, under ~/ or relative to "
            "this directory. Agents may read this file, so the secret itself cannot go here"
        )
    return spelling


SecretFile = Annotated[str, BeforeValidator(_a_path)]


class Notify(Section):
    table: ClassVar[str] = "notify"

    urls_file: SecretFile | None = None
