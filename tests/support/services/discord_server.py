"""A scripted Discord on loopback: the gateway, the REST routes that the box uses, and a CDN.

It refuses what Discord refuses: a wrong token, text over 2000 UTF-16 units, a long nonce, an
empty message, and a second answer to one interaction. It hides what Discord hides: the content of
a message in a server that does not ping the bot.
"""

import asyncio
import json
import threading
import time
from datetime import UTC, datetime

from aiohttp import web

TOKEN = "dummy-token-for-the-scripted-server.not.real"
BOT, OWNER, FRIEND, STRANGER, OTHER_BOT, GUILD, CHANNEL = range(10**17 + 1, 10**17 + 8)
THREAD, BOT_ROLE, OTHER_ROLE = range(10**17 + 8, 10**17 + 11)
_IN_GUILD = (str(CHANNEL), str(THREAD))
_NAMES = {BOT: "pandora", OWNER: "owner", FRIEND: "friend", STRANGER: "stranger", OTHER_BOT: "ci"}
_EPOCH_MS = 1420070400000


def dm(user):
    """The id of a user's DM channel."""
    return user + 1000


def _user(user):
    shape = {"id": str(user), "username": _NAMES[user], "discriminator": "0", "avatar": None}
    return {**shape, "bot": user in (BOT, OTHER_BOT)}


def _channel(channel):
    shape = {"id": str(channel), "guild_id": str(GUILD), "name": "work", "type": 0, "position": 0}
    if channel == THREAD:
        shape |= {"type": 11, "parent_id": str(CHANNEL), "owner_id": str(OWNER)}
        archive = {"archived": False, "auto_archive_duration": 60, "archive_timestamp": None}
        shape |= {"message_count": 0, "member_count": 1, "thread_metadata": archive}
    return shape


def _guild():
    roles = [
        {"id": str(role), "name": _NAMES[bot], "tags": {"bot_id": str(bot)}}
        for role, bot in ((BOT_ROLE, BOT), (OTHER_ROLE, OTHER_BOT))
    ]
    places = {"channels": [_channel(CHANNEL)], "threads": [_channel(THREAD)]}
    return {"id": str(GUILD), "name": "team", "unavailable": False, "roles": roles, **places}


def _as_seen(message, content_allowed=False):
    if message["channel_id"] not in _IN_GUILD:
        return message
    if not (content_allowed or message["mentions"] or message["author"]["id"] == str(BOT)):
        message = {**message, "content": "", "attachments": []}
    return {**message, "guild_id": str(GUILD)}


def _json(body, status=200):
    # discord.py wants exactly this type, and takes a 429 without `Via` for a ban.
    headers = {"Content-Type": "application/json", "Via": "1.1 scripted"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def refusal(status, message="Refused", **more):
    return _json({"message": message, "code": 0, **more}, status)


class DiscordServer:
    def __init__(self):
        self.token = TOKEN
        self.messages = []
        self.reactions = {}
        self.commands = []
        # By interaction id: the callback, then each follow-up.
        self.answers = {}
        self.requests = []
        # "identify" or "resume", for each connection to the gateway.
        self.handshakes = []
        # What the next posts get instead: keywords of `refusal`, or "lost" for a post that is
        # made, and whose answer is an error.
        self.script = []
        self.forbidden = set()
        self.remembers_nonces = True
        self.gateway_is_down = False
        # The switch in the developer portal. Alone, it opens REST and not the gateway.
        self.message_content_intent = False
        self.is_in_guild = False
        self._files = {}
        self._events = []
        self._socket = None
        self._last_id = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._do(self._start())
        return self

    def __exit__(self, *_):
        self.disconnect()
        self._do(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def say(
        self, text, by=OWNER, channel=None, mention=False, files=None, reply_to=None, role=None
    ):
        """Someone posts, by default in their DM with the bot. Returns the message."""
        text = f"<@&{role}> {text}" if role else text
        message = self._message(channel or dm(by), by, f"<@{BOT}> {text}" if mention else text)
        message["mentions"] = [_user(BOT)] * mention
        message["mention_roles"] = [str(role)] if role else []
        message["attachments"] = [self._file(*each) for each in (files or {}).items()]
        if reply_to:
            message |= {"type": 19, "referenced_message": reply_to}
            message["message_reference"] = {"message_id": reply_to["id"], **_of(reply_to)}
        self.messages.append(message)
        self.deliver(message)
        return message

    def deliver(self, message):
        self._do(self._dispatch("MESSAGE_CREATE", _as_seen(message)))

    def press(self, custom_id, by=OWNER):
        return self._interact(3, {"custom_id": custom_id, "component_type": 2}, by)

    def slash(self, name, by=OWNER, typing=False, **options):
        given = [{"name": k, "type": 3, "value": v, "focused": typing} for k, v in options.items()]
        data = {"id": "1", "name": name, "type": 1, "options": given}
        return self._interact(4 if typing else 2, data, by)

    def disconnect(self, code=4000):
        socket, self._socket = self._socket, None
        if socket is not None:
            self._do(socket.close(code=code))

    def posts(self, channel=None):
        own = [each for each in self.messages if each["author"]["id"] == str(BOT)]
        return [each for each in own if channel in (None, int(each["channel_id"]))]

    def files(self, message):
        return {each["filename"]: self._files[each["id"]] for each in message["attachments"]}

    def _do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def _new_id(self):
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - _EPOCH_MS) << 22)
        return str(self._last_id)

    def _message(self, channel, author, text):
        return {
            "id": self._new_id(),
            "channel_id": str(channel),
            "author": _user(author),
            "content": text,
            "timestamp": datetime.now(UTC).isoformat(),
            "type": 0,
            **{name: [] for name in ("mentions", "mention_roles", "attachments", "embeds")},
        }

    def _file(self, name, content):
        file_id = self._new_id()
        self._files[file_id] = content
        url = f"{self.url}/cdn/{file_id}"
        size = len(content or "")
        return {"id": file_id, "filename": name, "size": size, "url": url, "proxy_url": url}

    def _interact(self, kind, data, by):
        key = self._new_id()
        interaction = {"id": key, "token": key, "type": kind, "data": data, "version": 1}
        interaction |= {"application_id": str(BOT), "attachment_size_limit": 10 * 2**20}
        interaction |= {"user": _user(by), "channel": {"id": str(dm(by)), "type": 1}}
        self._do(self._dispatch("INTERACTION_CREATE", interaction))
        return key

    async def _start(self):
        app = web.Application(middlewares=[self._check], client_max_size=11 * 2**20)
        api, messages = "/api/v10", "/api/v10/channels/{channel}/messages"
        app.add_routes(
            [
                web.get("/gateway", self._gateway),
                web.get("/cdn/{id}", self._download),
                web.get(f"{api}/users/@me", self._me),
                web.get(f"{api}/oauth2/applications/@me", self._application),
                web.post(f"{api}/users/@me/channels", self._open_dm),
                web.put(api + "/applications/{id}/commands", self._set_commands),
                web.get(api + "/channels/{channel}", self._describe),
                web.get(messages, self._history),
                web.get(messages + "/{id}", self._one),
                web.post(messages, self._post),
                web.patch(messages + "/{id}", self._edit),
                web.put(messages + "/{id}/reactions/{emoji}/@me", self._react),
                web.post(api + "/interactions/{id}/{token}/callback", self._callback),
                web.post(api + "/webhooks/{id}/{token}", self._follow_up),
            ]
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    @web.middleware
    async def _check(self, request, handler):
        self.requests.append((request.method, request.path, time.monotonic()))
        tokenless = any(p in request.path for p in ("gateway", "cdn", "interactions", "webhooks"))
        if not tokenless and request.headers.get("Authorization") != f"Bot {self.token}":
            return refusal(401, "401: Unauthorized")
        return await handler(request)

    async def _gateway(self, request):
        if self.gateway_is_down:
            return refusal(503, "Service Unavailable")
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        async for frame in socket:
            op, data = (frame.json()[key] for key in ("op", "d"))
            if op == 1:
                await socket.send_json({"op": 11})
            elif op in (2, 6) and data["token"] != self.token:
                await socket.close(code=4004)
            elif op == 2:
                self._events, self._socket, self.intents = [], socket, data["intents"]
                guilds = [{"id": str(GUILD), "unavailable": True}] * self.is_in_guild
                ready = {"user": _user(BOT), "guilds": guilds, "session_id": self._new_id()}
                await self._dispatch(
                    "READY", {**ready, "resume_gateway_url": f"{self.url}/gateway"}
                )
                if self.is_in_guild:
                    await self._dispatch("GUILD_CREATE", _guild())
                self.handshakes.append("identify")
            elif op == 6:
                for event in self._events[data["seq"] :]:
                    await socket.send_json(event)
                self._socket = socket
                await self._dispatch("RESUMED", {})
                self.handshakes.append("resume")
        return socket

    async def _dispatch(self, name, data):
        self._events.append({"op": 0, "t": name, "s": len(self._events) + 1, "d": data})
        if self._socket is not None and not self._socket.closed:
            try:
                await self._socket.send_json(self._events[-1])
            except ConnectionError:
                self._socket = None

    async def _me(self, _):
        return _json(_user(BOT))

    async def _application(self, _):
        texts = dict.fromkeys(("name", "description", "verify_key"), "scripted")
        flags = dict.fromkeys(("bot_public", "bot_require_code_grant"), False)
        return _json({"id": str(BOT), "icon": None, "owner": _user(OWNER), **texts, **flags})

    async def _open_dm(self, request):
        user = int((await request.json())["recipient_id"])
        if user not in _NAMES:
            return refusal(400, "Invalid Recipient(s)")
        return _json({"id": str(dm(user)), "type": 1, "recipients": [_user(user)]})

    async def _set_commands(self, request):
        self.commands = await request.json()
        return _json([])

    async def _download(self, request):
        content = self._files[request.match_info["id"]]
        return web.Response(body=content, status=404 if content is None else 200)

    async def _history(self, request):
        found = [
            each for each in self.messages if each["channel_id"] == request.match_info["channel"]
        ]
        limit = int(request.query["limit"])
        if "after" in request.query:
            found = [each for each in found if int(each["id"]) > int(request.query["after"])][
                :limit
            ]
        return _json([_as_seen(each, self.message_content_intent) for each in found[-limit:][::-1]])

    async def _one(self, request):
        message = next(each for each in self.messages if each["id"] == request.match_info["id"])
        return _json(_as_seen(message, self.message_content_intent))

    async def _describe(self, request):
        return _json(_channel(int(request.match_info["channel"])))

    async def _post(self, request):
        uploads = {}
        if request.content_type == "application/json":
            sent = await request.json()
        else:
            form = await request.post()
            sent = json.loads(form["payload_json"])
            uploads = {v.filename: v.file.read() for k, v in form.items() if k.startswith("files")}
        channel, step = int(request.match_info["channel"]), self.script and self.script.pop(0)
        if channel in self.forbidden:
            return refusal(403, "Missing Permissions")
        if isinstance(step, dict):
            return refusal(**step)
        if _too_long(sent) or len(sent["nonce"]) > 25 or not (sent["content"] or uploads):
            return refusal(400, "Invalid Form Body")
        for earlier in (
            self.posts(channel) if self.remembers_nonces and sent["enforce_nonce"] else ()
        ):
            if earlier["sent"]["nonce"] == sent["nonce"]:
                return _json(earlier)
        message = self._message(channel, BOT, sent["content"] or "")
        message |= {"sent": sent, "components": sent.get("components", [])}
        message["attachments"] = [self._file(*each) for each in uploads.items()]
        self.messages.append(message)
        await self._dispatch("MESSAGE_CREATE", _as_seen(message))
        return refusal(503) if step == "lost" else _json(message)

    async def _edit(self, request):
        sent = await request.json()
        if _too_long(sent):
            return refusal(400, "Invalid Form Body")
        message = next(each for each in self.messages if each["id"] == request.match_info["id"])
        message.update(content=sent["content"], components=sent["components"], edit=sent)
        return _json(message)

    async def _react(self, request):
        shown = self.reactions.setdefault(request.match_info["id"], [])
        if request.match_info["emoji"] not in shown:
            shown.append(request.match_info["emoji"])
        return web.Response(status=204)

    async def _callback(self, request):
        key, sent = request.match_info["id"], await request.json()
        if key in self.answers:
            return refusal(400, "Interaction has already been acknowledged.")
        self.answers[key] = [sent.get("data", {})]
        return _json({"interaction": {"id": key, "type": sent["type"]}})

    async def _follow_up(self, request):
        if _too_long(sent := await request.json()):
            return refusal(400, "Invalid Form Body")
        self.answers[request.match_info["token"]].append(sent)
        return _json(self._message(dm(OWNER), BOT, sent["content"]))


def buttons(message):
    """The custom id of each button, by its label."""
    return {b["label"]: b["custom_id"] for row in message["components"] for b in row["components"]}


def _of(message):
    return {"channel_id": message["channel_id"]}


def _too_long(sent):
    return len((sent["content"] or "").encode("utf-16-le")) > 2 * 2000
