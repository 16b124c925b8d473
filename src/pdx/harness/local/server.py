"""What a llama.cpp server says of its model. No request here makes the model answer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from pdx.config.agents.agent import HarnessChoice
from pdx.config.sections.limits import Limits
from pdx.domain.text import one_line
from pdx.forges import http
from pdx.harness import logs
from pdx.harness.local.environment import KEY
from pdx.harness.local.unready import Cause, Unready

_ANY_TOOL = {"name": "shell", "description": "", "input_schema": {"type": "object"}}
_ROUTED_NAMES = 10


@dataclass(frozen=True)
class Served:
    model: str
    # Of one slot, which is all that one run can use.
    context: int
    slots: int
    # False if the server is too old to say. One that cannot call tools is `Unready`.
    has_tools: bool


class Server:
    """Each method may raise `Unready`."""

    def __init__(self, choice: HarnessChoice, env: Mapping[str, str], limits: Limits) -> None:
        self._choice, self._limits = choice, limits
        key = choice.env.get(KEY, env.get(KEY))
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def describe(self) -> Served | None:
        """None if it answers, but is another kind of server than llama.cpp's."""
        _, props = self._ask("/props")
        model = logs.string(props.get("model_alias"))
        if props.get("role") == "router":
            model = self._routed()
            # The router loads the model for this, as it would for the run.
            status, props = self._ask(f"/props?{urlencode({'model': model})}")
            if status != 200:
                raise self._unready("reply", _complaint(props), "See its log, and start it again.")
        context = logs.number(logs.table(props.get("default_generation_settings")).get("n_ctx"))
        if not 1 <= context < 1 << 31:
            return None
        slots = props.get("total_slots")
        served = Served(
            model or self._choice.model or "local",
            int(context),
            slots if isinstance(slots, int) and slots > 0 else 1,
            has_tools=False,
        )
        return replace(served, has_tools=self._require_tools(served, props))

    def count(self, served: Served, text: str) -> int | None:
        """In the model's own tokens. None if the server will not say."""
        tokens = self._ask("/tokenize", {"model": served.model, "content": text})[1].get("tokens")
        return len(tokens) if isinstance(tokens, list) else None

    def _routed(self) -> str:
        listed = logs.blocks(self._ask("/v1/models")[1].get("data"))
        names, wanted = [logs.string(each.get("id")) for each in listed], self._choice.model
        aliases = [each["aliases"] for each in listed if isinstance(each.get("aliases"), list)]
        if wanted and any(wanted in each for each in (names, *aliases)):
            return wanted
        if len(names) == 1 and not wanted:
            return names[0]
        has = one_line(", ".join(names[:_ROUTED_NAMES]), 400) or "no model"
        asked = f"{wanted!r} is not among them" if wanted else "none is chosen"
        fix = f"Set `model` under [harnesses.{self._choice.name}] to one that it serves."
        raise self._unready("model", f"It serves {has}, and {asked}.", fix)

    def _require_tools(self, served: Served, props: logs.Record) -> bool:
        can = logs.table(props.get("chat_template_caps")).get("supports_tools")
        if can is False:
            raise self._unready(
                "tools",
                f"The chat template of {one_line(served.model, 200)} has no place for them, so "
                "the server would drop them in silence.",
                "Serve a model that was made for tool calls, or give llama-server a template that "
                "has them, with --chat-template-file.",
            )
        # With --no-jinja it still says that the template has them.
        message = {"role": "user", "content": "Hello."}
        trial = {"model": served.model, "messages": [message], "tools": [_ANY_TOOL]}
        if "--jinja" in _complaint(self._ask("/v1/messages/count_tokens", trial)[1]):
            fix = "Start llama-server with --jinja."
            raise self._unready("tools", "The server has chat templates turned off.", fix)
        return can is True

    def _ask(self, path: str, body: logs.Record | None = None) -> tuple[int, logs.Record]:
        address, limits = self._choice.server, self._limits
        table = f"[harnesses.{self._choice.name}]"
        start = f"Start it, or correct `server` under {table}."
        try:
            reply = http.send(
                "POST" if body else "GET",
                f"{address}{path}",
                self._headers | {"Content-Type": "application/json"},
                json.dumps(body).encode() if body else None,
                seconds=limits.model_server_seconds,
                limit=limits.model_server_reply_bytes,
                direct=True,
            )
        except http.TooLarge:
            detail = f"It is over {limits.model_server_reply_bytes:,} bytes."
            fix = f"Correct `server` under {table}, or raise limits.model_server_reply_bytes."
            raise self._unready("reply", detail, fix) from None
        except TimeoutError:
            detail = f"{address} said nothing in {limits.model_server_seconds:g} s."
            fix = f"{start} If it is only slow, raise limits.model_server_seconds."
            raise self._unready("down", detail, fix) from None
        except OSError as error:
            raise self._unready("down", f"{address}: {error.strerror or error}.", start) from None
        said = logs.parse(reply.body)
        if reply.status == 503:
            raise self._unready("loading", f"It is at {address}.", "Wait until it has finished.")
        if reply.status in (502, 504):
            raise self._unready("down", f"{address} gave status {reply.status}.", start)
        if reply.status in (401, 403):
            fix = f"Set {KEY} to its --api-key, in the box's environment or in `env` under {table}."
            raise self._unready("key", f"{address} gave status {reply.status}.", fix)
        return reply.status, said

    def _unready(self, cause: Cause, detail: str, fix: str) -> Unready:
        return Unready(self._choice.name, cause, detail, fix)


def _complaint(reply: logs.Record) -> str:
    said = logs.string(logs.table(reply.get("error")).get("message"))
    return f"It said: {one_line(said, 300).rstrip('.') or 'nothing'}."
