"""Rust and Go. Their test commands fetch and build for themselves, so they need no set-up."""

from pdx.workspace.proposal.toolchains.plan import Plan
from pdx.workspace.proposal.tree import Tree


def cargo(tree: Tree) -> Plan | None:
    if not tree.first("Cargo.toml"):
        return None
    found = Plan("cargo")
    found.hide(tree, "target")
    if tree.mentions(r"#\[[a-z_:]*test|^ *//[/!] *```", "*.rs"):
        locked = " --locked" if tree.first("Cargo.lock") else ""
        found.check.append(f"cargo test --workspace{locked}")
        if not locked and not tree.ignores("Cargo.lock"):
            found.check.append("rm -f Cargo.lock")
    return found


def go(tree: Tree) -> Plan | None:
    if not tree.first("go.mod"):
        return None
    return Plan("go", check=["go test ./..."] if tree.matching(r"_test\.go$") else [])
