from typing import ClassVar

from pdx.config.section import Section


class LaunchPreconditions(Section):
    table: ClassVar[str] = "launch_preconditions"

    enforce_repo_root_trunk: bool = True
