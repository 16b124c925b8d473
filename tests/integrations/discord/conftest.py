import pytest
import structlog

from pdx.integrations.discord import posting, service
from pdx.store.messaging import messages
from pdx.store.records import runs
from tests.support.cli import InProcess
from tests.support.services import loopback
from tests.support.services.discord_server import OWNER, TOKEN, DiscordServer
from tests.support.services.outreach import OutreachDriver


class Chat(OutreachDriver):
    """The test plays Pandora, through her own commands."""

    def __init__(self, box, server):
        super().__init__(box, "discord")
        self.server, self.cli = server, InProcess(box)
        self.pandora = self.run("pandora", mode="hitl")
        self.token_file = box.root / "bot"
        self.token_file.write_text(f"{TOKEN}\n")
        self.set()

    def set(self, **keys):
        self.configure(discord={"users": [OWNER], "token_file": str(self.token_file), **keys})

    def connect(self):
        self.reconnects(self.start)

    def reconnects(self, cause):
        before = self.log().count('"connected"')
        cause()
        self.wait(lambda: self.log().count('"connected"') > before, "the bot to connect")

    def inbox(self):
        return self.sql("SELECT id, text FROM messages ORDER BY seq")

    def hear(self, text, **options):
        """Say it on Discord. Returns that message, and the row of her inbox."""
        said = self.server.say(text, **options)
        sql = "SELECT id, text FROM messages WHERE key = ?"
        return said, self.wait(lambda: self.sql(sql, f"discord:{said['id']}"), text)[0]

    def read(self):
        return self.do(messages.read, self.do(runs.get, self.pandora))

    def reply(self, heard, text, *flags):
        self.cli.json("pithos", "reply", heard["id"], "--stdin", *flags, stdin=text, env=self.env)

    def refused(self, heard, *flags):
        return self.cli.error("pithos", "reply", heard["id"], *flags, env=self.env)["message"]

    @property
    def env(self):
        return {"PITHOS_RUN_ID": self.pandora}

    def posts(self, count):
        self.wait(lambda: len(self.server.posts()) >= count, f"{count} posts")
        return self.server.posts()

    def settled(self, said):
        self.wait(lambda: "✅" in self.server.reactions.get(said["id"], ()), "the last reaction")

    def outcome(self, interaction):
        """What the person who pressed or typed is told, which only they may see."""

        def told():
            return [each for each in self.server.answers.get(interaction, ()) if "content" in each]

        answer = self.wait(told, "an answer to the interaction")[0]
        assert answer["flags"] & 64
        assert answer["allowed_mentions"] == {"parse": []}
        return answer["content"]


@pytest.fixture
def server(monkeypatch):
    with loopback.confined(), DiscordServer() as scripted:
        loopback.aim_discord(scripted.url, monkeypatch.setattr)
        yield scripted


@pytest.fixture
def chat(box, server, monkeypatch):
    monkeypatch.setattr(service, "RECHECK_SECONDS", 0.05)
    monkeypatch.setattr(posting, "RETRY_FORBIDDEN_SECONDS", 0.05)
    outreach = Chat(box, server)
    yield outreach
    outreach.stop()
    structlog.reset_defaults()
    assert '"error", "span"' not in outreach.log()
    assert TOKEN not in outreach.log() + str(outreach.dump())
