"""The scripted model of `pdx doctor --prove`, with a script that a test can change.

A script is a function from a `Request` to a reply: `say`, `shell`, `call` or `refuse`.
"""

import traceback

from pdx.doctor.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, Reply, ScriptedModel, call, say

__all__ = ["INPUT_TOKENS", "OUTPUT_TOKENS", "Model", "call", "refuse", "say", "shell", "steps"]

_ERRORS = {401: "authentication_error", 429: "rate_limit_error", 400: "invalid_request_error"}


def shell(command, saying=None):
    return call("bash", saying=saying, command=command)


def patch(changes):
    return call("apply_patch", command=f"*** Begin Patch\n{changes}*** End Patch")


def refuse(status, message="Scripted failure.", headers=None):
    error = {"type": _ERRORS.get(status, "api_error"), "message": message}
    return Reply(status=status, error={"type": "error", "error": error}, headers=headers or {})


def steps(*replies):
    """A script that gives these replies in order, then stops."""
    return lambda request: replies[request.turn] if request.turn < len(replies) else say("Done.")


class Model(ScriptedModel):
    def __init__(self):
        self.script = steps()
        self.requests = []
        # Those with no tools, which no script sees.
        self.asides = []
        # Tracebacks of a script that raised. The fixture fails the test on any.
        self.faults = []
        super().__init__(self._follow_script)

    def aside(self, request):
        self.asides.append(request)
        return super().aside(request)

    def _follow_script(self, request):
        self.requests.append(request)
        try:
            return self.script(request)
        except Exception:
            self.faults.append(traceback.format_exc())
            return refuse(400, "The script raised.")
