"""Work that must stay on local models, while its role lists no local harness."""

from pdx.domain.errors import Invalid
from pdx.domain.records import Task
from pdx.store.records import local_work, tasks
from pdx.store.supervision import holdups, pauses
from pdx.store.supervision.holdups import Holdup
from pdx.store.transaction import Tx
from pdx.store.withholding.subjects import HOLDUP_CAUSE

_PREFIX = holdups.key(f"{HOLDUP_CAUSE}:")
_FOR_THE_WORD = f"{_PREFIX}task:"


def holdup(tx: Tx, role: str, task_id: str | None) -> Holdup:
    """Its words quote nothing of the work, so a cloud Pandora can pass them on."""
    listing = (
        f"In agents.toml, add a harness with `local = true` to `use` under [agents.{role}.harness]."
    )
    if (
        task_id
        and local_work.began_locally(tx, task_id)
        and not local_work.is_of_a_repo(tx, task_id)
    ):
        return Holdup(
            f"{HOLDUP_CAUSE}:task:{task_id}",
            f"Local work waits for your word: pdx task allow-cloud {task_id}",
            f"It began on a local model, and {role} lists no local harness. Only the person can "
            f"run that command, which lets a cloud model take it. Or keep it local: {listing}",
        )
    return Holdup(
        f"{HOLDUP_CAUSE}:role:{role}",
        f"Local-only work waits until agents.toml gives {role} a local harness",
        f"No cloud model may read it. {listing}",
    )


def needs_config(key: str) -> bool:
    return key.startswith(_PREFIX) and not key.startswith(_FOR_THE_WORD)


def command(key: str) -> str | None:
    """For the key of an alert that waits for the person's word."""
    task_id = key.removeprefix(_FOR_THE_WORD)
    return None if task_id == key else f"pdx task allow-cloud {task_id}"


def try_again(tx: Tx) -> None:
    """The config has changed, and may now list a local harness."""
    holdups.hasten(tx, _PREFIX)


def allow_cloud(tx: Tx, prefix: str) -> list[Task]:
    """The person's word, for the task's chain. Returns the tasks that it frees."""
    task = tasks.resolve(tx, prefix)
    if local_work.is_of_a_repo(tx, task.id):
        raise Invalid(
            f"{task.id} belongs to a local-only repo, so it stays on local models. To lift that "
            "for the whole repo, remove its `local_only` from supervisor.toml."
        )
    if not (allowed := local_work.allow_cloud(tx, task.chain_id)):
        raise Invalid(f"Nothing in the chain of {task.id} is kept for local models.")
    for each in allowed:
        pauses.resume(tx, f"{_FOR_THE_WORD}{each}")
    return [tasks.get(tx, each) for each in allowed]
