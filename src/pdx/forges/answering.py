"""Says a thing on a forge once, however often the box is killed while it does.

The box often acts as the person's own account, so it knows its words by a hidden mark.
"""

import hashlib
import re
from collections.abc import Iterable

from pdx.forges.protocol import Forge
from pdx.forges.records import Comment, LineComment

# At the very start, where no cut removes it and no quotation of the comment puts it.
_MARK = re.compile(r"<!-- pdx:\w+ -->")


def is_own(body: str) -> bool:
    return bool(_MARK.match(body))


def marked(key: str, body: str) -> str:
    return f"<!-- pdx:{hashlib.sha256(key.encode()).hexdigest()[:16]} -->\n{body}"


def comment_once(forge: Forge, number: int, key: str, body: str) -> None:
    if not _has_said(forge, key, forge.comments(number)):
        forge.comment(number, marked(key, body))


def reply_once(forge: Forge, number: int, to: LineComment, key: str, body: str) -> None:
    if not _has_said(forge, key, forge.thread(number, to)):
        forge.reply(number, to, marked(key, body))


def _has_said(forge: Forge, key: str, comments: Iterable[Comment | LineComment]) -> bool:
    mark = marked(key, "").strip()
    authors = {each.author for each in comments if each.body.startswith(mark)}
    return bool(authors) and forge.login() in authors
