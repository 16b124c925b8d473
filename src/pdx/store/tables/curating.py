"""The curator's readings and proposals."""

from sqlmodel import Field, SQLModel


class ReadingRow(SQLModel, table=True):
    __tablename__ = "readings"

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    scope_id: str = Field(foreign_key="scopes.id")
    # The last event that it covers.
    through_seq: int
    # By task, the kinds of trouble that she was shown.
    cited_json: str
    # It was stopped to make room for other work.
    gave_way: bool


class ProposalRow(SQLModel, table=True):
    __tablename__ = "proposals"

    id: str = Field(primary_key=True)
    # The reading that it came of.
    task_id: str = Field(foreign_key="tasks.id")
    scope_id: str = Field(foreign_key="scopes.id")
    state: str
    created_at: str
    # None for memory lines.
    skill: str | None
    why: str
    evidence_json: str
    # The text of each file, by its path in the user dir.
    before_json: str
    after_json: str
    decided_at: str | None
    applied_commit: str | None
    # The person's reason for rejecting it.
    answer: str | None
