"""What an operation is given. A module of operations lists its functions as `OPERATIONS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pdx.config.load import Config
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.far_side.side import Side
    from pdx.remote.stream import Channel


@dataclass(frozen=True)
class Request:
    side: "Side"
    # The box's limits and sandbox. `effective(paths)` gives the same.
    config: Config
    args: Mapping[str, Any]
    # The file that came with it, if one did. Both go once it is answered.
    file: Path
    # What is written here goes back with the result.
    reply: Path
    # Closed once the box no longer waits for the answer.
    channel: "Channel"

    @property
    def paths(self) -> Paths:
        return self.config.paths


# The result must be JSON. A `PdxError` is raised again in the box.
Operation = Callable[[Request], Any]
