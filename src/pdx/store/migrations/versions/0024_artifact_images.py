"""The image that an artifact may have."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "artifact_images",
        sa.Column("artifact_id", sa.String, sa.ForeignKey("artifacts.id"), primary_key=True),
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), nullable=False),
        sa.Column("media_type", sa.String, nullable=False),
        sa.Column("width", sa.Integer, nullable=False),
        sa.Column("height", sa.Integer, nullable=False),
        sa.Column("size_bytes", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_index("artifact_images_task", "artifact_images", ["task_id"])
