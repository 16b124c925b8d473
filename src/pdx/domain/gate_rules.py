"""The gate's built-in rules by name, each with what a call that falls under it does."""

# Nothing overrides these: no user rule, mode or approval.
HARD = {
    "wipe": "destroys the root, a home, a system directory, the scope's root or its .git",
    "device": "formats or writes to a device",
    "trunk": "force-pushes or deletes trunk on a remote",
    "shutdown": "shuts the machine down",
    "fork-bomb": "is a fork bomb",
    "box-process": "stops or steers the box's own daemon, or its tmux or Zellij",
    "box-files": "writes to the box's database, gate policy or other files of its own",
    "person-only": "decides a request, lands held work or raises a budget, as only a person may",
    "identity": "acts on the box as someone other than this run",
    "read-only": "changes something, and this role may only read",
    "role-shell": "is not among the commands that this role may run",
    "local-only": "could show a local-only repo's text to a model that is not local",
}

# In the order that they explain a call: of several that apply, the first is reported.
ASKS = {
    "sudo": "runs as another user",
    "download-to-shell": "runs code that was just downloaded",
    "push": "pushes to a remote",
    "publish": "publishes or deploys",
    "credentials": "reads or changes credentials",
    "box-config": "changes how agents are launched or checked",
    "out-of-sandbox": "may run what confined code has written, outside the sandbox",
    "outside-scope": "writes outside the scope",
    "git-internals": "changes git's own files or settings",
    "skips-landing": "moves trunk itself, past the landing's check and any hold",
    "discard": "throws away work that git cannot bring back",
    "remote": "sends data to another machine, or changes something there",
    "browse": "lets the browser use another machine for the rest of the run",
    "database": "drops or empties a database",
    "system": "changes this machine's software, services or settings",
    "kill": "signals processes that the agent may not have started",
    "operator": "is an operator command, which is Pandora's to run",
    "agent": "starts an agent that the gate does not check",
    "unknown-program": "runs a program that the gate does not know",
    "unknown-tool": "uses a tool that the gate does not know",
    "unclear": "cannot be understood before it runs",
}

# The asks that are about a change. A role that only reads is denied these.
CHANGING = frozenset(
    {"push", "publish", "git-internals", "skips-landing", "discard", "database", "system"}
    | {"box-config", "operator"}
)

ORDINARY = "ordinary"
# It would ask, but for the sandbox that the run is in.
CONTAINED = "contained"
