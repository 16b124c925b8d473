"""Discord's inbox and outbox. Both are stored, so a restart loses nothing and repeats nothing."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pdx.domain.roles import PANDORA
from pdx.store.messaging import messages
from pdx.store.transaction import Tx

# "sending" may or may not have arrived. "forbidden" is tried again later, and "dropped" is not.
State = Literal["pending", "sending", "sent", "forbidden", "dropped"]


@dataclass(frozen=True)
class Heard:
    message_id: str
    discord_id: int
    channel_id: int
    # How many of received, read and settled its reactions show.
    shown: int


@dataclass(frozen=True)
class Post:
    """One Discord message."""

    text: str
    file_name: str | None = None
    file: bytes | None = None
    # Each is `action:id`.
    buttons: Sequence[str] = ()


@dataclass(frozen=True)
class Outgoing:
    seq: int
    channel_id: int
    nonce: str
    state: State
    reply_to: int | None
    post: Post


@dataclass(frozen=True)
class Notice:
    seq: int
    key: str
    channel_id: int
    state: State
    discord_id: int | None
    text: str


_HEARD = "SELECT message_id, discord_id, channel_id, shown FROM discord_inbox"


def channels(tx: Tx) -> dict[int, tuple[bool, int]]:
    """For each known channel: whether it is a DM, and the newest message dealt with."""
    rows = tx.all("SELECT id, direct, seen_id FROM discord_channels")
    return {row["id"]: (bool(row["direct"]), row["seen_id"]) for row in rows}


def mark_seen(tx: Tx, channel_id: int, direct: bool, discord_id: int) -> None:
    tx.run(
        """INSERT INTO discord_channels (id, direct, seen_id) VALUES (?, ?, ?) ON CONFLICT (id)
           DO UPDATE SET seen_id = excluded.seen_id WHERE excluded.seen_id > seen_id""",
        (channel_id, direct, discord_id),
    )


def has_heard(tx: Tx, discord_id: int) -> bool:
    return tx.one("SELECT 1 FROM discord_inbox WHERE discord_id = ?", (discord_id,)) is not None


def hear(
    tx: Tx, discord_id: int, channel_id: int, direct: bool, wording: Callable[[str], str]
) -> None:
    """Put a message in Pandora's inbox, once. `wording` makes its text from its own id."""
    if has_heard(tx, discord_id):
        return
    key = f"discord:{discord_id}"
    message = messages.send(tx, role=PANDORA, sender="person", text=key, key=key)
    tx.run("UPDATE messages SET text = ? WHERE id = ?", (wording(message.id), message.id))
    place = {"discord_id": discord_id, "channel_id": channel_id}
    tx.insert("discord_inbox", message_id=message.id, shown=0, answered=0, **place)
    mark_seen(tx, channel_id, direct, discord_id)


def turn_away(tx: Tx, discord_id: int, channel_id: int, post: Post) -> None:
    """Answer, once, a message in a channel that cannot be passed on."""
    if not tx.one("SELECT 1 FROM discord_outbox WHERE reply_to = ?", (discord_id,)):
        _queue(tx, channel_id, post, reply_to=discord_id)
    mark_seen(tx, channel_id, False, discord_id)


def heard(tx: Tx, message_id: str) -> Heard | None:
    row = tx.one(f"{_HEARD} WHERE message_id = ?", (message_id,))
    return Heard(**row) if row else None


def owed_a_reaction(tx: Tx) -> list[Heard]:
    rows = tx.all(
        f"""{_HEARD} WHERE shown = 0 OR (shown IN (1, 2) AND answered = 1) OR (shown = 1
            AND (SELECT read_at FROM messages WHERE id = message_id) IS NOT NULL)"""
    )
    return [Heard(**row) for row in rows]


def reacted(tx: Tx, message: Heard) -> None:
    sql = "UPDATE discord_inbox SET shown = ? WHERE message_id = ?"
    tx.run(sql, (message.shown + 1, message.message_id))


def answer(tx: Tx, message: Heard, posts: Sequence[Post], run_id: str) -> None:
    for number, post in enumerate(posts, 1):
        _queue(
            tx,
            message.channel_id,
            post,
            reply_to=message.discord_id if number == 1 else None,
            settles=message.message_id if number == len(posts) else None,
        )
    tx.event("message.answered", run_id=run_id, actor_run_id=run_id, message_id=message.message_id)


def announce(tx: Tx, channel_id: int, post: Post) -> None:
    """A post that answers nothing, and is never edited."""
    _queue(tx, channel_id, post)


def give_notice(tx: Tx, channel_id: int, key: str, post: Post) -> None:
    _queue(tx, channel_id, post, notice=key)


def notices(tx: Tx) -> list[Notice]:
    rows = tx.all(
        """SELECT seq, notice AS key, channel_id, state, discord_id, text FROM discord_outbox
           WHERE notice > ''"""
    )
    return [Notice(**row) for row in rows]


def drop_notice(tx: Tx, notice: Notice) -> None:
    tx.run("DELETE FROM discord_outbox WHERE seq = ?", (notice.seq,))


def in_state(tx: Tx, *states: State) -> list[int]:
    """The first few rows of the outbox that are in one of these states."""
    sql = f"SELECT seq FROM discord_outbox WHERE state IN ({', '.join('?' * len(states))})"
    return [row[0] for row in tx.all(f"{sql} ORDER BY seq LIMIT 50", states)]


def outgoing(tx: Tx, seq: int) -> Outgoing | None:
    row = tx.one("SELECT * FROM discord_outbox WHERE seq = ?", (seq,))
    if row is None:
        return None
    post = Post(row["text"], row["file_name"], row["file"], json.loads(row["buttons_json"]))
    kept = ("seq", "channel_id", "nonce", "state", "reply_to")
    return Outgoing(**{name: row[name] for name in kept}, post=post)


def set_state(tx: Tx, seq: int, state: State) -> None:
    tx.run("UPDATE discord_outbox SET state = ? WHERE seq = ?", (state, seq))


def drop(tx: Tx, seq: int) -> None:
    tx.run("UPDATE discord_outbox SET state = 'dropped', file = NULL WHERE seq = ?", (seq,))


def sent(tx: Tx, seq: int, discord_id: int) -> None:
    """Only a notice keeps its text, for the edit that ends it."""
    tx.run(
        """UPDATE discord_outbox SET state = 'sent', discord_id = ?, file = NULL,
           text = CASE WHEN notice IS NULL THEN '' ELSE text END WHERE seq = ?""",
        (discord_id, seq),
    )
    tx.run(
        """UPDATE discord_inbox SET answered = 1
           WHERE message_id = (SELECT settles FROM discord_outbox WHERE seq = ?)""",
        (seq,),
    )


def is_recorded(tx: Tx, discord_id: int) -> bool:
    return tx.one("SELECT 1 FROM discord_outbox WHERE discord_id = ?", (discord_id,)) is not None


def _queue(tx: Tx, channel_id: int, post: Post, **links: int | str | None) -> None:
    tx.insert(
        "discord_outbox",
        channel_id=channel_id,
        text=post.text,
        file_name=post.file_name,
        file=post.file,
        buttons_json=json.dumps(list(post.buttons)),
        # Discord takes at most 25 characters, and drops a repeat of a recent nonce.
        nonce=os.urandom(12).hex(),
        state="pending",
        **links,
    )
