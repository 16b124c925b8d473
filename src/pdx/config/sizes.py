"""The limits that readers apply on every call. `[limits]` sets them, under the same names."""

from typing import NamedTuple

from pdx.domain.roles import MIB


class Sizes(NamedTuple):
    config_bytes: int = MIB
    transcript_line_bytes: int = 32 * MIB
    call_bytes: int = 64 * MIB
    web_request_bytes: int = MIB
    git_output_bytes: int = 256 * MIB
    manifest_bytes: int = 32 * MIB
    recipe_bytes: int = 64 * MIB
    import_row_bytes: int = 128 * MIB
    link_request_bytes: int = 4 * MIB
    harness_message_bytes: int = 128 * MIB
    skill_bytes: int = 64 * MIB
    image_bytes: int = 8 * MIB
    image_pixels: int = 100_000_000


def over(what: str, limit: int, key: str, fix: str = "Shorten it", unit: str = "bytes") -> str:
    """The words of a refusal."""
    return (
        f"{what} is over the limit of {limit:,} {unit}. "
        f"{fix}, or raise limits.{key} in supervisor.toml."
    )
