"""Imports what commands need, once, before any worker is forked."""

import gc
import shutil
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

from pdx.cli.framework import tree
from pdx.cli.framework.typer_private import Command
from pdx.config.harnesses import declared
from pdx.config.sections import every_section

# The `pdx` commands that programs run, or people many times a day. A worker loads any other in a
# few milliseconds, when it is asked for.
_FREQUENT = ("hook", "status", "add", "intake", "show", "approvals", "approve", "deny", "tell")
# Commands import these where they use them. Subpackages are not followed, so each is named,
# which keeps out what is heavy and rarely needed, such as the migrations.
_PACKAGES = (
    *("pdx.cli.framework", "pdx.cli.shared"),
    *("pdx.config", "pdx.config.files", "pdx.config.sections"),
    *("pdx.domain", "pdx.gate", "pdx.memory"),
    *("pdx.harness", "pdx.harness.hooks", "pdx.harness.usage"),
    *(
        "pdx.store",
        "pdx.store.graph",
        "pdx.store.landing",
        "pdx.store.maintenance",
        "pdx.store.messaging",
    ),
    *("pdx.store.records", "pdx.store.reports", "pdx.store.scheduling", "pdx.store.searching"),
    *("pdx.store.supervision", "pdx.views", "pdx.views.overview"),
)
# Config is read once for each edit, as a rule by the daemon. Commands get it from `last_good`.
_READERS = ("pdx.config.validate", "pdx.config.edits", "pdx.config.files.reader")
# Most boxes never use these, or seldom.
_RARE = (
    *(".link_calls", ".landing.issues", ".views.hosts", ".views.repos"),
    *(".messaging.discord", ".reports.rewind", ".reports.timeline"),
    ".front_matter",
)
_LIBRARIES = ("rich.console", "rich.text", "tomlkit", "tree_sitter", "tree_sitter_bash")


def preload() -> None:
    gc.disable()
    _load_members(tree.root("pithos"))
    _load_members(tree.root("pdx"), only=_FREQUENT)
    for name in _LIBRARIES:
        import_module(name)
    for package in _PACKAGES:
        for module in iter_modules(import_module(package).__path__, f"{package}."):
            # Whatever fails here fails again, and is reported, in the command that needs it.
            with suppress(Exception):
                if not (module.ispkg or module.name.endswith(("__main__", *_READERS, *_RARE))):
                    import_module(module.name)
    # The rest of a harness's folder is for its launch, or runs in a process of its own.
    for kind, each in declared().items():
        if each.interactive and each.program and shutil.which(each.program):
            import_module(f"pdx.harness.{kind}.adapter")
    # Or each worker would build its own on first use, in memory that it shares with none.
    for section in every_section().values():
        section.model_rebuild()
    gc.collect()
    # The collector writes to all that it visits, which would copy these pages into each worker.
    gc.freeze()
    gc.enable()


def _load_members(command: Command, only: Iterable[str] = ()) -> None:
    if isinstance(command, tree.PackageGroup):
        for name in only or command.members:
            with suppress(Exception):
                if member := command.get_command(None, name):
                    _load_members(member)
