"""What came from Discord, what is to go there, and which notifications have been sent."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class DiscordChannelRow(SQLModel, table=True):
    __tablename__ = "discord_channels"

    id: int = Field(primary_key=True)
    direct: int
    # The newest message dealt with. After downtime, history is read from here.
    seen_id: int


class DiscordInboxRow(SQLModel, table=True):
    __tablename__ = "discord_inbox"
    __table_args__ = (Index("discord_inbox_shown", "shown", "answered"),)

    message_id: str = Field(primary_key=True, foreign_key="messages.id")
    discord_id: int = Field(unique=True)
    channel_id: int
    # How many of received, read and settled its reactions show.
    shown: int
    answered: int


class DiscordOutboxRow(SQLModel, table=True):
    __tablename__ = "discord_outbox"
    __table_args__ = (
        Index("discord_outbox_state", "state", "seq"),
        Index("discord_outbox_notice", "notice"),
        Index("discord_outbox_sent", "discord_id"),
    )

    seq: int = Field(primary_key=True)
    channel_id: int
    text: str
    nonce: str
    state: str
    reply_to: int | None = None
    # The inbox message that is settled once this has been sent.
    settles: str | None = None
    # The key of what waits on a person, for as long as it does.
    notice: str | None = None
    buttons_json: str
    file_name: str | None = None
    discord_id: int | None = None
    file: bytes | None = None


class NotifiedRow(SQLModel, table=True):
    __tablename__ = "notified"

    # A short digest. The URL itself is a secret.
    destination: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
