from typing import Annotated, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from pdx.config.section import Section
from pdx.config.sizes import Sizes
from pdx.domain.roles import MIB, Rules

_USUAL = Sizes()


class Limits(Section):
    table: ClassVar[str] = "limits"

    intake_bytes: PositiveInt = MIB
    intake_depth: PositiveInt = 64
    intake_seconds: PositiveFloat = 10
    queued_intake: PositiveInt = Rules.max_queued_intake
    # Never so low that the titles of alerts and landings would not fit.
    title_chars: Annotated[int, Field(ge=400)] = Rules.max_title_chars
    body_bytes: PositiveInt = Rules.max_body_bytes
    image_bytes: PositiveInt = _USUAL.image_bytes
    image_pixels: PositiveInt = _USUAL.image_pixels
    task_images: PositiveInt = Rules.max_task_images
    config_bytes: PositiveInt = _USUAL.config_bytes
    manifest_bytes: PositiveInt = _USUAL.manifest_bytes
    skill_bytes: PositiveInt = _USUAL.skill_bytes
    recipe_bytes: PositiveInt = _USUAL.recipe_bytes
    call_bytes: PositiveInt = _USUAL.call_bytes
    harness_message_bytes: PositiveInt = _USUAL.harness_message_bytes
    web_request_bytes: PositiveInt = _USUAL.web_request_bytes
    git_output_bytes: PositiveInt = _USUAL.git_output_bytes
    forge_reply_bytes: PositiveInt = 32 * MIB
    forge_seconds: PositiveFloat = 30
    model_server_reply_bytes: PositiveInt = 8 * MIB
    model_server_seconds: PositiveFloat = 10
    bundle_bytes: PositiveInt = 1024 * MIB
    import_row_bytes: PositiveInt = _USUAL.import_row_bytes
    transcript_line_bytes: PositiveInt = _USUAL.transcript_line_bytes
    link_request_bytes: PositiveInt = _USUAL.link_request_bytes
    stream_bytes: PositiveInt = 128 * MIB
    run_log_bytes: PositiveInt = 256 * MIB
    check_log_bytes: PositiveInt = 256 * MIB
    gate_line_bytes: PositiveInt = MIB // 8
    gate_text_bytes: PositiveInt = 8 * MIB
    gate_seconds: PositiveFloat = 1
    suggestion_bytes: PositiveInt = 16 * 1024
    run_suggestions: PositiveInt = 3
    proposal_bytes: PositiveInt = 16 * 1024
    reading_proposals: PositiveInt = 3
    chain_depth: PositiveInt = Rules.max_chain_depth
    chain_tasks: PositiveInt = Rules.max_chain_tasks
