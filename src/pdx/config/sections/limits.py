from typing import ClassVar

from pydantic import PositiveFloat, PositiveInt

from pdx.config.section import Section
from pdx.domain.roles import MIB, Rules


class Limits(Section):
    table: ClassVar[str] = "limits"

    intake_bytes: PositiveInt = MIB
    intake_depth: PositiveInt = 64
    intake_seconds: PositiveFloat = 10
    queued_intake: PositiveInt = Rules.max_queued_intake
    body_bytes: PositiveInt = Rules.max_body_bytes
    config_bytes: PositiveInt = MIB
    run_log_bytes: PositiveInt = 256 * MIB
    check_log_bytes: PositiveInt = 256 * MIB
    gate_line_bytes: PositiveInt = MIB // 8
    gate_text_bytes: PositiveInt = 8 * MIB
    gate_seconds: PositiveFloat = 1
    chain_depth: PositiveInt = Rules.max_chain_depth
    chain_tasks: PositiveInt = Rules.max_chain_tasks
