"""What came from Discord, what is to go there, and which notifications have been sent."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "discord_channels",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("direct", sa.Integer, nullable=False),
        sa.Column("seen_id", sa.Integer, nullable=False),
    )
    op.create_table(
        "discord_inbox",
        sa.Column("message_id", sa.String, sa.ForeignKey("messages.id"), primary_key=True),
        sa.Column("discord_id", sa.Integer, nullable=False, unique=True),
        sa.Column("channel_id", sa.Integer, nullable=False),
        sa.Column("shown", sa.Integer, nullable=False),
        sa.Column("answered", sa.Integer, nullable=False),
    )
    op.create_index("discord_inbox_shown", "discord_inbox", ["shown", "answered"])
    op.create_table(
        "discord_outbox",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("channel_id", sa.Integer, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("nonce", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("reply_to", sa.Integer),
        sa.Column("settles", sa.String),
        sa.Column("notice", sa.String),
        sa.Column("buttons_json", sa.String, nullable=False),
        sa.Column("file_name", sa.String),
        sa.Column("discord_id", sa.Integer),
        sa.Column("file", sa.LargeBinary),
    )
    op.create_index("discord_outbox_state", "discord_outbox", ["state", "seq"])
    op.create_index("discord_outbox_notice", "discord_outbox", ["notice"])
    op.create_index("discord_outbox_sent", "discord_outbox", ["discord_id"])
    op.create_table(
        "notified",
        sa.Column("destination", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
    )
