"""Intake events: outside text, queued for Envy to read."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from pdx.config.load import Config
from pdx.domain.errors import IpcError
from pdx.domain.records import GLOBAL, SYSTEM_RUN
from pdx.domain.roles import INTAKE
from pdx.store.db import Store
from pdx.store.enqueue import Enqueued, enqueue
from pdx.store.records import local_work, validation
from pdx.store.records.tasks import newest_seq
from pdx.store.transaction import Tx


class Accepted(TypedDict):
    """The `data` of the intake socket's reply."""

    enqueued: int
    task_id: str
    # Of a recipe.
    task_ids: NotRequired[list[str]]


def accept(
    store: Store,
    config: Config,
    event: Mapping[str, object],
    *,
    sent_from: str = "",
    run_id: str | None = None,
) -> Accepted:
    """Queue one event. A repeated `key` queues nothing and names the first task.

    The directory and the run that sent it are not known of one that came by the socket.
    """
    given, key = event.get("key"), None
    if given is not None:
        key = str(given) if type(given) is int else _text(event, "key")
    if "recipe" in event:
        return _run_recipe(store, config, event, key)
    title, body = _text(event, "title"), _text(event, "body")
    with store.write() as tx:
        queued = queue(tx, title, body, key)
        if not queued.repeated:
            local_work.note_sent_from(tx, queued.task, sent_from)
            local_work.note_touch(tx, queued.task, run_id)
    return {"enqueued": 0 if queued.repeated else 1, "task_id": queued.task.id}


def queue(tx: Tx, title: str, body: str, key: str | None = None) -> Enqueued:
    validation.short(tx, "key", key)
    return enqueue(
        tx,
        run_id=SYSTEM_RUN,
        scope_id=GLOBAL,
        capability=INTAKE,
        title=title,
        body=body,
        chain="none",
        origin="intake",
        intake_key=key,
    )


def _run_recipe(
    store: Store, config: Config, event: Mapping[str, object], key: str | None
) -> Accepted:
    from pdx.recipes.running import run_for_intake

    values = event.get("set", {})
    if not isinstance(values, dict) or not all(map(_is_parameter, values.values())):
        raise IpcError('"set" must be an object whose values are strings or lists of strings.')
    directory = _text(event, "in") if "in" in event else None
    with store.write() as tx:
        validation.short(tx, "key", key)
        newest = newest_seq(tx)
        tasks = run_for_intake(tx, config, _text(event, "recipe"), values, directory, key)
    return {
        "enqueued": sum(task.seq > newest for task in tasks),
        "task_id": tasks[0].id,
        "task_ids": [task.id for task in tasks],
    }


def _is_parameter(value: object) -> bool:
    return all(isinstance(item, str) for item in (value if isinstance(value, list) else [value]))


def _text(event: Mapping[str, object], name: str) -> str:
    value = event.get(name)
    if not isinstance(value, str) or not value.strip():
        raise IpcError(f'"{name}" must be a non-empty string.')
    return value
