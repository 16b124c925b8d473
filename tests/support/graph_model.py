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
    title: str = "A task"
    own_priority: int = 0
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

    # (task, the task that it was queued for)
    causes: set = field(default_factory=set)
    # (root, task) of each branch that a dropped task has left.
    left: set = field(default_factory=set)

    def copy(self):
        tasks = {id: replace(item, events=list(item.events)) for id, item in self.tasks.items()}
        sets = {name: set(getattr(self, name)) for name in ("edges", "released", "causes", "left")}
        return Model(tasks, replaced_by=dict(self.replaced_by), **sets)

    def latest(self, id):
        while id in self.replaced_by:
            id = self.replaced_by[id]
        return id

    def targets(self, id, *kinds):
        return {target for task, kind, target in self.edges if task == id and kind in kinds}

    def branch(self, root):
        links = {(self.latest(a), self.latest(b)) for a, kind, b in self.edges if kind != "gate"}
        return closure([self.latest(root)], lambda id: [a for a, b in links if b == id])

    def present(self, root):
        """The branch, less what was dropped from it."""
        gone = {id for other, id in self.left if self.latest(other) == self.latest(root)}
        return self.branch(root) - gone

    def waits_for(self, id, members=None):
        if self.tasks[id].status == "done" or id in self.replaced_by:
            return set()
        roots = self.targets(id, "gate") - self.replaced_by.keys()
        return self.targets(id, "after").union(*map(members or self.present, roots))

    def has_cycle(self):
        waits = {id: self.waits_for(id, self.branch) for id in self.tasks}
        return any(id in closure(waits[id], waits.get) for id in waits)

    def claimable(self, id):
        done = (self.tasks[other].status == "done" for other in self.waits_for(id))
        return self.tasks[id].status == "queued" and all(done)

    def priority(self, id):
        """Its own, or that of whatever is queued and waits for it, unless that is a reminder."""
        lent = [
            (self.priority(other), item.capability)
            for other, item in self.tasks.items()
            if item.status == "queued" and id in self.waits_for(other)
        ]
        own = self.tasks[id].own_priority
        return max([own, *(n for n, capability in lent if capability != "escalate" or n > 0)])

    def is_unfinished(self, id):
        return self.tasks[id].status not in ("done", "cancelled") and id not in self.replaced_by

    def subject(self, id):
        return next(iter(self.targets(id, "repair")), id)

    def versions(self, ids):
        return {id for id in self.tasks if self.latest(id) in map(self.latest, ids)}

    def causes_of(self, ids):
        return {cause for id, cause in self.causes if id in ids}

    def below(self, ids):
        links = self.causes | {(a, b) for a, kind, b in self.edges if kind == "repair"}
        return closure(ids, lambda id: self.versions([id]) | {a for a, b in links if b == id})

    def piece(self, id):
        core = self.versions([self.subject(id)])
        inside = self.below(core)
        while above := self.versions(self.causes_of(core) - inside):
            others = self.below(above) - inside - above
            if any(self.tasks[other].capability != "escalate" for other in others):
                break
            core, inside = above, inside | self.below(above)
        return inside

    def request(self, id):
        above = closure([id], lambda id: self.versions([id]) | self.causes_of([id]))
        return next(id for id in self.tasks if id in above)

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
        self.causes = {(new if a == old else a, b) for a, b in self.causes}
        self.replaced_by = {a: new if b == old else b for a, b in self.replaced_by.items()}
