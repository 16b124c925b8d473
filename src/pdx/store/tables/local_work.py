"""What keeps work on local models."""

from sqlmodel import Field, SQLModel


class LocalWorkRow(SQLModel, table=True):
    __tablename__ = "local_work"

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    # The person has let it go to a cloud model.
    is_allowed: bool


class TaskSourceRow(SQLModel, table=True):
    __tablename__ = "task_sources"

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    # A monitor's directory need not be a scope.
    scope_id: str
