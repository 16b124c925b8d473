"""The order of Doubt's harnesses: first those that did not write the change."""

import shutil
from collections.abc import Mapping, Sequence

from pdx.config.agents.agent import Agent, HarnessChoice, NamedHarness
from pdx.config.harnesses import declared, runs_any_program
from pdx.store.landing import verifications
from pdx.store.landing.verifications import Mind
from pdx.store.transaction import Tx


def at_hand(
    agent: Agent, tables: Mapping[str, NamedHarness], env: Mapping[str, str]
) -> list[HarnessChoice]:
    """For when config gives her none: each that is installed, and each that config names."""

    def can_run(choice: HarnessChoice) -> bool:
        if runs_any_program(choice.kind):
            return bool(choice.argv)
        program = declared()[choice.kind or ""].program
        return bool(program and shutil.which(program, path=env.get("PATH")))

    other = agent.harness.for_another()
    kinds = [kind for kind, each in declared().items() if each.program and each.interactive]
    found = (other.called(name, tables) for name in dict.fromkeys([*kinds, *tables]))
    usable = list(filter(can_run, found))
    # As for any role, her model and flags are spelt for the first that is installed.
    if usable and usable[0].name in kinds:
        usable[0] = agent.harness.called(usable[0].name, tables)
    return usable


def ordered(
    tx: Tx, agent: Agent, scope_id: str, options: Sequence[HarnessChoice]
) -> list[HarnessChoice]:
    authors = verifications.authors(tx, scope_id)

    # Beside a local-only repo, what a local run has read could then be mended only locally.
    spares_local = bool(tx.subjects) and not agent.harness.name

    def rank(choice: HarnessChoice) -> tuple[bool, ...]:
        hers = Mind(choice.name, choice.kind or "", choice.model, choice.local)
        return spares_local and choice.local, any(map(hers.is_same, authors))

    return sorted(options, key=rank)
