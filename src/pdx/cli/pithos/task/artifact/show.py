import sys
from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ArtifactId
from pdx.domain.errors import Invalid
from pdx.store.graph import artifacts
from pdx.views import shapes
from pdx.views.inspection import whole_artifact
from pdx.views.markdown.task import artifact


class Answer(TypedDict):
    artifact: shapes.ArtifactWithBody


def command(
    artifact_id: ArtifactId,
    as_json: output.Json = False,
    image: Annotated[
        bool, Option("--image", help="Write only its image to stdout, to be sent to a file.")
    ] = False,
) -> None:
    """Show one artifact, with its body.

    Example:
      pithos task artifact show artifact_tall-green-elm
      pithos task artifact show artifact_tall-green-elm --image > page.png
    """
    if image:
        if as_json:
            raise Invalid("--image and --json conflict. Ask for one at a time.")
        _write_image(artifact_id)
        return
    with context.pithos_store().read() as tx:
        shown = whole_artifact(tx, artifact_id)
    if as_json:
        output.ok(**Answer(artifact=shown))
    else:
        output.markdown(artifact(shown))


def _write_image(artifact_id: str) -> None:
    with context.pithos_store().read() as tx:
        image, content = artifacts.image_content(tx, artifact_id)
    # Its bytes could be orders to a terminal.
    if sys.stdout.isatty():
        raise Invalid(f"An image is not for a terminal. End the command with: > page{image.suffix}")
    sys.stdout.buffer.write(content)
