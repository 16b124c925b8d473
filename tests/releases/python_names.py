"""The public Python names of whichever `pdx` is installed, with the arguments that each takes."""

import ast
import dataclasses
import inspect
import json
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import pdx

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def arguments(function):
    """Such as `["tx", "task_id=", "*", "limit="]`. A trailing `=` marks a default."""
    # A model's signature changes when it is first used, by whichever test comes first.
    if isinstance(function, type) and issubclass(function, BaseModel):
        fields = function.model_fields.items()
        return ["*", *((f.alias or name) + ("" if f.is_required() else "=") for name, f in fields)]
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    found = []
    for each in parameters:
        if each.kind == each.KEYWORD_ONLY and not any(name[0] == "*" for name in found):
            found.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        found.append(stars + each.name + ("" if each.default is each.empty else "="))
    return found


def listing():
    """From `module`, `module:name` or `module:Class.member`, to its arguments or None."""
    root = Path(pdx.__file__).parent
    found = {}
    for file in sorted(root.rglob("*.py")):
        parts = file.relative_to(root.parent).with_suffix("").parts
        # Importing one of these would run it.
        if parts[-1] == "__main__":
            continue
        module = import_module(".".join(parts).removesuffix(".__init__"))
        found[module.__name__] = None
        for name, node in _defined(ast.parse(file.read_text()).body):
            value = getattr(module, name)
            key = f"{module.__name__}:{name}"
            found[key] = arguments(value) if isinstance(node, _DEFINITIONS) else None
            if isinstance(node, ast.ClassDef):
                for member, inner in _defined(node.body):
                    is_method = isinstance(inner, _DEFINITIONS)
                    taken = arguments(getattr(value, member)) if is_method else None
                    found[f"{key}.{member}"] = taken
    return found


def as_text():
    lines = (f"{json.dumps(name)}: {json.dumps(taken)}" for name, taken in listing().items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def has_member(cls, name):
    """Fields count too, though most have no value on the class."""
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    declared = (inspect.get_annotations(base) for base in cls.__mro__)
    return (
        hasattr(cls, name)
        or any(f.name == name for f in fields)
        or any(name in d for d in declared)
    )


def _defined(body):
    for node in body:
        if isinstance(node, _DEFINITIONS):
            names = [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            leaves = (leaf for target in targets for leaf in getattr(target, "elts", [target]))
            names = [leaf.id for leaf in leaves if isinstance(leaf, ast.Name)]
        else:
            names = []
        yield from ((name, node) for name in names if not name.startswith("_"))
