"""The agent's loop: claim, follow the script, and in HITL mode wait to be woken."""

import sys

from pdx.fagent import script, steps
from pdx.fagent.session import Failure, Json, Session, pithos, show


class Agent:
    def __init__(self, script_path: str) -> None:
        self.script_path = script_path
        self.script = script.load(script_path)
        self.session = Session(self.script.get("log"))
        # Whoever claims escalations stays for all of them. Any other run is for one task.
        self.resident = self.session.capability == "escalate"
        self.has_worked = False

    def live(self) -> None:
        session = self.session
        run = pithos("run", "inspect", session.run)["run"]
        session.role = run["agent"]
        session.values |= {"role": session.role, "mode": session.mode}
        session.log("start")
        self.handle("start")
        if session.mode == "afk":
            self.work(run["task_id"])
            return
        show(f"{session.role} is scripted here: fagent plays the role and calls no model.")
        if self.resident:
            self.read_messages()
        self.work(run["task_id"])
        self.rest()
        for line in sys.stdin:
            session.log("wake", line=line.rstrip("\n"))
            # A test may rewrite the script while a resident run is up.
            self.script = script.load(self.script_path)
            self.read_messages()
            self.work()
            self.rest()

    def rest(self) -> None:
        # The box does not type under a line that looks like a question or a draft.
        show("Idle.")
        self.session.log("idle")

    def read_messages(self) -> None:
        for message in steps.inbox(self.session)["messages"]:
            self.session.values["message"] = message["text"]
            self.handle("message")

    def work(self, handed_over: str | None = None) -> None:
        if handed_over:
            self.process(handed_over, "resume")
        while self.wants_work() and (task_id := self.claim()):
            self.process(task_id, "claim")

    def wants_work(self) -> bool:
        if self.session.task:
            return False
        # Escalations wait for a person unless the script says what to do with them.
        return script.mentions(self.script, "escalate") if self.resident else not self.has_worked

    def claim(self) -> str | None:
        wanted = [f"--scope={self.session.scope}", f"--capability={self.session.capability}"]
        try:
            return str(pithos("task", "claim", *wanted)["task"]["id"])
        except Failure as failure:
            if failure.code == "NO_CLAIMABLE_WORK":
                return None
            raise

    def process(self, task_id: str, action: str) -> None:
        self.has_worked = True
        task = self.session.take(task_id)
        self.session.log(action, attempt=task["attempts"], token=task["fencing_token"])
        if not self.handle("task"):
            self.perform({"do": "complete"})

    def handle(self, occasion: str) -> bool:
        """Run the matching handler. Says whether it settled what becomes of the task."""
        session = self.session
        for step in script.choose(self.script, occasion, session.values) or []:
            claims: int = session.task["claim_sequence"] if session.task else 0
            if "first" in step and claims > step["first"]:
                continue
            self.perform(step)
            if step["do"] in (*steps.RELEASING, "hold"):
                return True
        return False

    def perform(self, step: Json) -> None:
        session, name = self.session, step["do"]
        function = steps.STEPS[name]
        given = {key: value for key, value in step.items() if key not in ("do", "first")}
        details = function(session, **session.fill({**(function.__kwdefaults__ or {}), **given}))
        session.log(name, **details or {})
        if name in steps.RELEASING and session.task:
            show(f"{name}: {session.task['title']}")
            session.task = None


def main(args: list[str]) -> int:
    agent = None
    try:
        if len(args) != 1 or args[0].startswith("-"):
            raise Failure("ARGV_ERROR", "Usage: python -m pdx.fagent SCRIPT.json")
        agent = Agent(args[0])
        agent.live()
    except (Failure, OSError) as failure:
        text = str(failure) if isinstance(failure, Failure) else f"SCRIPT_ERROR: {failure}"
        if agent:
            agent.session.log("error", error=text)
        print(text, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
