"""What the installed `pdx` accepts: commands, config keys, routes and MCP tools."""

from functools import cache
from importlib import import_module
from pathlib import Path

import anyio
from pydantic import create_model

import pdx
from pdx.system.paths import Paths

_JSON_SCHEMA_TYPES = {"string": ["text"], "number": ["integer", "number"], "null": []}


def commands():
    """Hidden ones too, since a live run of an earlier release calls them."""
    tree = _module_with("class PackageGroup(")
    found = {}
    pending = [(tool, tree.root(tool)) for tool in tree.TOOLS]
    for path, command in pending:
        found[path] = set()
        members = getattr(command, "members", ())
        pending += [(f"{path} {name}", command.get_command(None, name)) for name in members]
        arguments = [param for param in command.params if not param.opts[0].startswith("-")]
        for param in command.params:
            if param in arguments:
                names = [f"#{arguments.index(param) + 1}"]
            else:
                names = [*param.opts, *param.secondary_opts]
            found |= {f"{path} {name}": _parameter_traits(param) for name in names}
    for flag in _module_with("\nTOOL_FLAGS").TOOL_FLAGS:
        found |= {f"{tool} {flag.split()[0]}": {"optional"} for tool in tree.TOOLS}
    return found


def config_keys():
    sections = _module_with("def every_section(").every_section()
    tables = {name: (section, None) for name, section in sections.items()}
    files = {
        "supervisor.toml": create_model("SupervisorFile", **tables),
        "agents.toml": _module_with("class AgentsFile(").AgentsFile,
        "artifacts.toml": _module_with("class ArtifactsFile(").ArtifactsFile,
        "recipes/*.toml": _module_with("class Recipe(").Recipe,
    }
    found = {}
    for name, model in files.items():
        schema = model.model_json_schema()
        _add_keys(found, f"{name} $", schema, schema.get("$defs", {}))
    return found


def routes():
    app = _module_with("WebSocketRoute(").build(None, "token")
    found = {}
    for route in app.routes:
        found.setdefault(route.path, set()).update(getattr(route, "methods", ["WEBSOCKET"]))
    return found


def mcp_tools():
    server = _module_with("MCPServer(").server(Paths(Path("data"), Path("config")))
    found = {}
    for tool in anyio.run(server.list_tools):
        _add_keys(found, f"{tool.name} $", tool.input_schema, tool.input_schema.get("$defs", {}))
    return found


LISTS = {"commands": commands, "config-keys": config_keys, "routes": routes, "mcp-tools": mcp_tools}


def _parameter_traits(param):
    traits = {"required" if param.required else "optional"}
    if param.multiple or param.nargs == -1:
        traits.add("repeats")
    if getattr(param, "is_flag", False):
        return traits | {"switch"}
    choices = param.type_descriptor.choices or ()
    return traits | ({f"={getattr(each, 'value', each)}" for each in choices} or {"text"})


def _add_keys(found, path, schema, definitions):
    traits = found.setdefault(path, set())
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for option in schema.get("anyOf", ()):
        _add_keys(found, path, option, definitions)
    if "enum" in schema:
        traits.update(f"={value}" for value in schema["enum"])
    elif "type" in schema:
        traits.update(_JSON_SCHEMA_TYPES.get(schema["type"], [schema["type"]]))
    for key, inner in schema.get("properties", {}).items():
        _add_keys(found, f"{path}.{key}", inner, definitions)
        found[f"{path}.{key}"].add("required" if key in schema.get("required", ()) else "optional")
    for step, inner in (("[]", schema.get("items")), (".*", schema.get("additionalProperties"))):
        if isinstance(inner, dict):
            _add_keys(found, path + step, inner, definitions)


def _module_with(text):
    """Modules move between releases, so each is found by what it holds."""
    (name,) = [name for name, source in _sources().items() if text in source]
    return import_module(name)


@cache
def _sources():
    root = Path(pdx.__file__).parent
    files = {file.relative_to(root.parent).with_suffix(""): file for file in root.rglob("*.py")}
    return {
        ".".join(path.parts).removesuffix(".__init__"): file.read_text()
        for path, file in files.items()
        if "compat" not in path.parts
    }
