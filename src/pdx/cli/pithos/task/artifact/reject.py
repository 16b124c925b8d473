from typing import TypedDict

from pdx.cli.pithos.task import _holding as holding
from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, ArtifactId, Reason
from pdx.store.graph import artifacts
from pdx.views import shapes


class Answer(TypedDict):
    artifact: shapes.ArtifactShape


def command(
    artifact_id: ArtifactId,
    token: holding.OwnToken = None,
    reason: Reason = holding.REQUIRED,
    run: ActingRun = None,
) -> None:
    """Withdraw an artifact of the task that you hold, for good.

    It leaves the task's views, and no longer counts toward the Artifact Contract.

    Example:
      pithos task artifact reject artifact_tall-green-elm --reason "Out of date"
    """
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        _, token = holding.claim_of(tx, run_id, artifacts.get(tx, artifact_id).task_id, token)
        rejected = artifacts.reject(tx, run_id, artifact_id, token, reason)
        image = artifacts.image_of(tx, rejected)
    output.ok(**Answer(artifact=shapes.artifact(rejected, image)))
