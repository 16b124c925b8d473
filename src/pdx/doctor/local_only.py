"""Each local-only repo: whether it is where the config says, and whether its work can start."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import Landing, real
from pdx.doctor.check import Check
from pdx.domain.errors import PdxError
from pdx.domain.records import Scope
from pdx.harness import choosing

_NAME = "local only"


def checks(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    for place in (real(at) for at, is_on in config.rules.local_only.items() if is_on):
        if not os.path.isdir(place):
            detail = f"Nothing is at {place}, so its `local_only` keeps no files from the cloud."
            fix = (
                "Mark the right one, with: pdx repo add DIR --local-only\n"
                "If the repo has moved, keep this entry too, since it covers the past work."
            )
            yield Check(_NAME, "warn", detail, fix)
        elif lacking := list(_without_local(config, place, env)):
            detail = f"Work in {place} waits if it is for {' or '.join(lacking)}."
            tables = " and ".join(f"[agents.{role}.harness]" for role in lacking)
            fix = f"In agents.toml, add a harness with `local = true` to `use` under {tables}."
            yield Check(_NAME, "warn", detail, fix)
        else:
            yield Check(_NAME, "ok", f"Work in {place} starts only on a local harness.")


def _without_local(config: Config, place: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Of the roles that an ordinary change there goes through."""
    settings, scope = (
        config.section(Landing).for_repo(place),
        Scope(f"repo:{place}", "repo", str(place)),
    )
    for role in config.rules.roles.values():
        if {"triage", "execute"} & set(role.claims) or (role.verifies and settings.verify):
            # Another check reports whatever fails here.
            with suppress(PdxError):
                listed = choosing.listed(config, config.agent(role.name, scope, place), env)
                if not any(each.local for each in listed):
                    yield role.name
