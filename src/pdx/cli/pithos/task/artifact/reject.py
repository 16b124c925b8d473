from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, ArtifactId, Reason, Token
from pdx.store.graph import artifacts
from pdx.views import shapes


class Answer(TypedDict):
    artifact: shapes.ArtifactShape


def command(artifact_id: ArtifactId, token: Token, reason: Reason, run: ActingRun = None) -> None:
    """Withdraw an artifact of the task that you hold, for good.

    It leaves the task's views, and no longer counts toward the Artifact Contract.

    Example:
      pithos task artifact reject artifact_tall-green-elm --token 1 --reason "Out of date"
    """
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        rejected = artifacts.reject(tx, run_id, artifact_id, token, reason)
    output.ok(**Answer(artifact=shapes.artifact(rejected)))
