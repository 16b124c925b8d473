"""Making ids, and finding one from its first few letters."""

from pdx.domain import ids
from pdx.domain.errors import IdCollision, Invalid, NotFound
from pdx.store.transaction import Tx

_SHOWN = 5


def unused_id(tx: Tx, table: str, noun: str) -> str:
    for _ in range(50):
        candidate = ids.new(noun)
        if tx.one(f"SELECT 1 FROM {table} WHERE id = ?", (candidate,)) is None:
            return candidate
    raise IdCollision(f"Could not find an unused {noun} id. Try again.")


def resolve_id(tx: Tx, table: str, noun: str, prefix: str, hint: str) -> str:
    """The one id that starts with `prefix`, with or without its `noun_`. A whole id wins."""
    prefix = prefix.strip()
    if not prefix:
        raise Invalid(f"The {noun} id is empty. {hint}")
    found = fitting(tx, table, noun, prefix)
    if not found:
        raise NotFound(f"There is no {noun} {prefix!r}. {hint}")
    if len(found) > 1:
        choices = ", ".join(found[:_SHOWN]) + (" and more" if len(found) > _SHOWN else "")
        raise Invalid(f"{prefix!r} fits more than one {noun}: {choices}. Give more of the id.")
    return found[0]


def fitting(tx: Tx, table: str, noun: str, prefix: str) -> list[str]:
    """The first few ids that `prefix` could mean."""
    spellings = [prefix, f"{noun}_{prefix}"]
    # Every id starts with the noun, so a part of the noun picks out nothing.
    if f"{noun}_".startswith(prefix):
        spellings = [f"{noun}_{prefix}"]
    sql = f"SELECT id FROM {table} WHERE id >= ? AND id < ? ORDER BY id LIMIT {_SHOWN + 1}"
    found = [row[0] for s in spellings for row in tx.all(sql, (s, s + "\U0010ffff"))]
    return [id for id in found if id in spellings][:1] or found
