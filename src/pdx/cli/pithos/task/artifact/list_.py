from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import TaskPrefix
from pdx.store.graph import artifacts
from pdx.store.records import tasks
from pdx.views import shapes
from pdx.views.markdown.task import artifact_list


class Answer(TypedDict):
    artifacts: list[shapes.ArtifactShape]


def command(task_id: TaskPrefix, as_json: output.Json = False) -> None:
    """List a task's artifacts, rejected ones too.

    Example:
      pithos task artifact list task_warm-blue-owl
    """
    with context.pithos_store().read() as tx:
        task = tasks.resolve(tx, task_id)
        listed, images = artifacts.listing(tx, task.id), artifacts.images(tx, task.id)
    found = [shapes.artifact(each, images.get(each.id)) for each in listed]
    if as_json:
        output.ok(**Answer(artifacts=found))
    else:
        output.markdown(artifact_list(task.id, found))
