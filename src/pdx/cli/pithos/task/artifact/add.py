from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.pithos.task import _holding as holding
from pdx.cli.pithos.task.artifact import _image
from pdx.cli.shared import context, output, stdin
from pdx.cli.shared.task_flags import ActingRun
from pdx.domain.errors import Invalid
from pdx.store.graph import artifacts
from pdx.views import shapes


class Answer(TypedDict):
    artifact: shapes.ArtifactShape


def command(
    task_id: holding.HeldTask = None,
    token: holding.OwnToken = None,
    kind: Annotated[
        str, Option("--kind", metavar="KIND", help="In lower_snake_case, such as test_log.")
    ] = holding.REQUIRED,
    title: Annotated[
        str, Option(metavar="TEXT", help="One line that says what it is.")
    ] = holding.REQUIRED,
    piped: Annotated[bool, Option("--stdin", help="Read its body from stdin.")] = False,
    run: ActingRun = None,
    image: Annotated[
        str | None,
        Option(metavar="FILE", help="A PNG, JPEG, WebP or GIF to keep with it, or - for stdin."),
    ] = None,
) -> None:
    """Attach an artifact to the task that you hold.

    The person sees an image beside the diff, in the control centre.

    Example:
      pithos task artifact add --kind test_log --title "All 214 tests pass" --stdin < test.log
      pithos task artifact add --kind screenshot --title "The new footer" --image footer.png
    """
    run_id = context.acting_run(run)
    if piped and image == _image.STDIN:
        raise Invalid("--stdin and `--image -` both read stdin. Give the image as a file.")
    body = stdin.text("the artifact's body", context.pithos_rules().max_body_bytes) if piped else ""
    checked = None if image is None else _image.read(image)
    with context.pithos_store().write() as tx:
        task_id, token = holding.claim_of(tx, run_id, task_id, token)
        added = artifacts.add(tx, run_id, task_id, token, kind, title, body, checked)
    output.ok(**Answer(artifact=shapes.artifact(added, checked[0] if checked else None)))
