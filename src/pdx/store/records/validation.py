"""What the rules ask of text, roles and capabilities before anything is stored."""

from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.domain.records import Run, Scope
from pdx.domain.roles import Role
from pdx.domain.text import nearest, one_line
from pdx.store.transaction import Tx


def size(tx: Tx, what: str, text: str) -> None:
    limit = tx.rules.max_body_bytes
    if len(text) > limit or len(text.encode(errors="replace")) > limit:
        raise Invalid(over(f"The {what}", limit, "body_bytes"))


def short(tx: Tx, what: str, text: str | None) -> None:
    """For a title, a name or a key."""
    if text and len(text) > (limit := tx.rules.max_title_chars):
        raise Invalid(over(f"The {what}", limit, "title_chars", unit="characters"))


def title(tx: Tx, text: str) -> None:
    short(tx, "title", text)
    filled("title", text)


def fitted(tx: Tx, title: str) -> str:
    """A title that the box built, or stored long ago, is cut: nobody is there to shorten it."""
    limit = tx.rules.max_title_chars
    return title if len(title) <= limit else one_line(tx.mask.text(title), limit)


def filled(what: str, text: str) -> None:
    if not text.strip():
        raise Invalid(f"The {what} is empty. Give one.")


def wording(tx: Tx, what: str, text: str) -> None:
    filled(what, text)
    size(tx, what, text)


def role(tx: Tx, name: str) -> Role:
    roles = tx.rules.roles
    if name not in roles:
        raise Invalid(f"There is no role {name!r}. {nearest(name, list(roles))}")
    return roles[name]


def claimed_by_someone(tx: Tx, capability: str) -> None:
    if not tx.rules.claimants(capability):
        raise Invalid(
            f"No role claims the capability {capability!r}. "
            f"{nearest(capability, tx.rules.capabilities)}"
        )


def fits_scope(tx: Tx, capability: str, scope: Scope) -> None:
    kinds = tx.rules.scope_kinds.get(capability)
    if kinds and scope.kind not in kinds:
        raise Invalid(
            f"{capability} work needs a {' or '.join(kinds)} scope, and {scope.id} is not one. "
            "See the scopes with: pithos scope list"
        )


def may_enqueue(tx: Tx, run: Run, capability: str) -> None:
    _require_listed(run, "enqueue", capability, role(tx, run.agent).enqueues)


def may_claim(tx: Tx, run: Run, capability: str) -> None:
    _require_listed(run, "claim", capability, role(tx, run.agent).claims)


def _require_listed(run: Run, verb: str, capability: str, allowed: tuple[str, ...]) -> None:
    if capability not in allowed:
        raise Invalid(
            f"{run.agent} may not {verb} {capability} work. "
            f"It may {verb}: {', '.join(allowed) or 'nothing'}."
        )
