"""An agent's answer, from its words and files to rows of the outbox."""

import os
import stat
from collections.abc import Sequence
from dataclasses import replace

from pdx.config import secrets
from pdx.config.load import Config
from pdx.config.sections.discord import Discord
from pdx.domain.errors import Invalid
from pdx.domain.records import Run
from pdx.domain.roles import PANDORA
from pdx.gate.policy import judge_read
from pdx.gate.situation import Situation
from pdx.integrations.discord import limits
from pdx.integrations.discord.splitting import clip, split
from pdx.store.db import Store
from pdx.store.messaging import discord
from pdx.store.messaging.discord import Heard, Post
from pdx.store.records import lookup, runs, scopes
from pdx.store.transaction import Tx
from pdx.system.secrets import redacted, redacted_bytes

# Beyond this many messages, an answer reads better as a file.
_MOST_PARTS = 8


def reply(
    store: Store, config: Config, run_id: str, prefix: str, text: str, attach: Sequence[str]
) -> tuple[Heard, int]:
    """Store the answer, which the daemon sends. Returns the question and the count of posts."""
    with store.read() as tx:
        run = runs.live(tx, run_id)
        question = _question(tx, run, prefix)
        where = Situation.of(config, run.agent, scopes.get(tx, run.scope_id), run.id, run.is_local)
    if not config.section(Discord).users:
        raise Invalid(
            "Discord has been turned off: [discord] lists no users. Answer in a terminal."
        )
    if len(attach) > limits.FILES:
        raise Invalid(f"An answer takes at most {limits.FILES} files. Send an archive instead.")
    hidden = secrets.known(config, os.environ)
    files = [_attachment(where, spelling, hidden) for spelling in attach]
    posts = _posts(redacted(text, hidden), files)
    with store.write() as tx:
        discord.answer(tx, question, posts, run.id)
    return question, len(posts)


def _question(tx: Tx, run: Run, prefix: str) -> Heard:
    if run.agent != PANDORA:
        raise Invalid(f"Only Pandora answers on Discord, and {run.id} is {run.agent}. Escalate.")
    hint = "Use the id that `pithos inbox` gave."
    message_id = lookup.resolve_id(tx, "messages", "message", prefix, hint)
    if question := discord.heard(tx, message_id):
        return question
    raise Invalid(f"{message_id} did not come from Discord. Answer it in your own session.")


def _posts(text: str, files: list[Post]) -> list[Post]:
    parts = split(clip(text, (_MOST_PARTS + 1) * limits.TEXT_UNITS))
    if len(parts) > _MOST_PARTS or len(text) > _MOST_PARTS * limits.TEXT_UNITS:
        whole = _sized("The answer", text.encode(errors="replace"))
        parts, files = parts[:1], [Post("", "answer.md", whole), *files]
    if not parts and not files:
        raise Invalid("The answer is empty. Give its text with --stdin, or a file with --attach.")
    if parts and files:
        files = [replace(files[0], text=parts.pop()), *files[1:]]
    return [*map(Post, parts), *files]


def _attachment(where: Situation, spelling: str, hidden: Sequence[str]) -> Post:
    """The file as it is now. Only one that the agent could read without asking may leave."""
    path = os.path.realpath(spelling)
    for name in (os.path.abspath(spelling), path):
        decision = judge_read(where, name, os.getcwd())
        if decision.verdict != "allow":
            raise Invalid(
                f"{spelling} cannot be attached, because the gate guards it ({decision.rule}). "
                "Tell the person where it is instead."
            )
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if not stat.S_ISREG(os.fstat(handle).st_mode):
                raise Invalid(f"{spelling} is not a regular file. Attach one file at a time.")
            with open(handle, "rb", closefd=False) as file:
                content = _sized(spelling, file.read(limits.FILE_BYTES + 1))
        finally:
            os.close(handle)
    except OSError as error:
        raise Invalid(f"Cannot attach {spelling}: {error.strerror}. Check the path.") from None
    if redacted_bytes(content, hidden) != content:
        raise Invalid(f"{spelling} holds one of the box's secrets, so it cannot be attached.")
    return Post("", plain_name(os.path.basename(spelling)), content)


def plain_name(name: str) -> str:
    """A file name that means nothing to a path, a shell or an HTTP header."""
    kept = "".join(each if each.isalnum() or each in "._-" else "_" for each in name)
    return kept[-60:].lstrip(".-") or "file"


def _sized(what: str, content: bytes) -> bytes:
    if len(content) > limits.FILE_BYTES:
        raise Invalid(
            f"{what} is over Discord's limit of {limits.FILE_BYTES // 2**20} MiB. "
            "Send a part of it, or tell the person where it is."
        )
    return content
