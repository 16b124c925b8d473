"""Program names, and the function that knows what each one does."""

from collections.abc import Callable

from pdx.gate.call import Call

Handler = Callable[[Call], None]
HANDLERS: dict[str, Handler] = {}


def knows(names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        for name in names.split():
            assert name not in HANDLERS, f"{name} is in two tables"
            HANDLERS[name] = handler
        return handler

    return register


def always(rule: str, names: str) -> None:
    """Programs that fall under one rule, whatever their arguments."""
    knows(names)(lambda call: call.flag(rule))


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


def by_name(table: dict[str, str]) -> dict[str, str]:
    """Spread a table whose keys each hold several names."""
    return {name: value for names, value in table.items() for name in names.split()}
