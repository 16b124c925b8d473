from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.task_flags import TaskPrefix
from pdx.domain.text import one_line
from pdx.store.supervision import local_waits
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    allowed: list[ListedTask]


def command(task: TaskPrefix, as_json: output.Json = False) -> None:
    """Let work that began on a local model go on with a cloud one.

    It covers the tasks of TASK's chain that a local model has had, and whatever is queued for
    them. A cloud model may then read all that they hold. Work of a local-only repo stays local.

    Example:
      pdx task allow-cloud task_amber-fox
    """
    require_person("let local work go to a cloud model")
    with context.store().write() as tx:
        allowed = [task_shape(tx, each) for each in local_waits.allow_cloud(tx, task)]
    if as_json:
        output.ok(**Answer(allowed=allowed))
        return
    output.say("A cloud model may now read and take these:")
    for each in allowed:
        output.say(f"  {each['id']}  {one_line(each['title'], 100)}")
