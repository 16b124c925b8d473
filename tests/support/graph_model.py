"""The task graph's rules, stated naively and with nothing from the store, to check it against."""

from dataclasses import dataclass, field, replace

BROKEN = {"failed", "dead_letter", "cancelled"}
ENDED = {"done", *BROKEN}


@dataclass
class Item:
    capability: str
    status: str = "queued"
    token: int = 0
    attempts: int = 0
    holder: str | None = None
    events: list = field(default_factory=lambda: ["created"])


def closure(start, step):
    found = set(start)
    while more := {there for here in found for there in step(here)} - found:
        found |= more
    return found


@dataclass
class Model:
    # Oldest first.
    tasks: dict = field(default_factory=dict)
    # (task, kind, target)
    edges: set = field(default_factory=set)
    replaced_by: dict = field(default_factory=dict)
    # (task, target) of each gate that a claim has passed.
    released: set = field(default_factory=set)

    def copy(self):
        tasks = {id: replace(item, events=list(item.events)) for id, item in self.tasks.items()}
        return Model(tasks, set(self.edges), dict(self.replaced_by), set(self.released))

    def latest(self, id):
        while id in self.replaced_by:
            id = self.replaced_by[id]
        return id

    def targets(self, id, *kinds):
        return {target for task, kind, target in self.edges if task == id and kind in kinds}

    def branch(self, root):
        links = {(self.latest(a), self.latest(b)) for a, kind, b in self.edges if kind != "gate"}
        return closure([self.latest(root)], lambda id: [a for a, b in links if b == id])

    def waits_for(self, id):
        if self.tasks[id].status == "done" or id in self.replaced_by:
            return set()
        roots = self.targets(id, "gate") - self.replaced_by.keys()
        return self.targets(id, "after").union(*map(self.branch, roots))

    def has_cycle(self):
        waits = {id: self.waits_for(id) for id in self.tasks}
        return any(id in closure(waits[id], waits.get) for id in waits)

    def claimable(self, id):
        done = (self.tasks[other].status == "done" for other in self.waits_for(id))
        return self.tasks[id].status == "queued" and all(done)

    def is_late(self, member):
        """Whether changing the graph at `member` would undercut work that passed a gate."""

        def followers(id):
            links = {(a, b) for a, kind, b in self.edges if kind != "gate"} | self.released
            return {a for a, b in links if b == id} | {self.replaced_by.get(id, id)}

        gated = [task for task, root in self.released if member in self.branch(root)]
        return any(self.tasks[id].status not in ENDED for id in closure(gated, followers))

    def retarget(self, id):
        for edge in [e for e in self.edges if e[0] == id and e[1] in ("after", "gate")]:
            self.edges.remove(edge)
            self.edges.add((id, edge[1], self.latest(edge[2])))

    def move(self, id, status, event, new_token=False):
        item = self.tasks[id]
        item.status = status
        item.token += new_token
        item.events.append(event)
        if status not in ("claimed", "running"):
            item.holder = None

    def retire_alerts(self, id):
        for alert, item in self.tasks.items():
            if (alert, "repair", id) in self.edges and item.status == "queued":
                self.move(alert, "done", "completed")

    def rename(self, old, new):
        """Give the newest task the id that the store chose."""
        self.tasks[new] = self.tasks.pop(old)
        self.edges = {tuple(new if part == old else part for part in edge) for edge in self.edges}
        self.replaced_by = {a: new if b == old else b for a, b in self.replaced_by.items()}
