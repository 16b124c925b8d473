"""Released helpers that named a key by a string, before the JSON had typed shapes."""

from collections.abc import Mapping
from typing import Any

from pdx.views import shapes
from pdx.views.markdown import parts

Shape = dict[str, Any]


def bounded(name: str, items: list[Any], limit: int) -> Shape:
    kept, omitted = shapes.cut(items, limit)
    return {name: kept, f"{name}_omitted": omitted} if omitted else {name: kept}


def more(view: Mapping[str, Any], name: str) -> list[str]:
    return parts.left_out(view.get(f"{name}_omitted"))
