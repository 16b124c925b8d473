from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ArtifactId
from pdx.store.graph import artifacts
from pdx.views import shapes
from pdx.views.markdown.task import artifact


class Answer(TypedDict):
    artifact: shapes.ArtifactWithBody


def command(artifact_id: ArtifactId, as_json: output.Json = False) -> None:
    """Show one artifact, with its body.

    Example:
      pithos task artifact show artifact_tall-green-elm
    """
    with context.pithos_store().read() as tx:
        found = artifacts.get(tx, artifact_id)
        shown: shapes.ArtifactWithBody = {
            **shapes.artifact(found),
            "body": artifacts.body(tx, found.id),
        }
    if as_json:
        output.ok(**Answer(artifact=shown))
    else:
        output.markdown(artifact(shown))
