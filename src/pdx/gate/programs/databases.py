"""Database clients."""

import re

from pdx.gate.call import Call, options
from pdx.gate.programs.registry import always, knows
from pdx.gate.shell.state import known

_DESTROYS = re.compile(
    r"(?i)\b(drop\s+(database|schema|table|user|role|owned)|truncate|flush(all|db)|shutdown"
    r"|dropDatabase|deleteMany|delete\s+from\s+[\w.\"]+\s*(;|$))|\.drop\("
)
_QUERY = re.compile(r"(?is)\s*(select\b|explain\b|\.(tables|schema|indexes|dump|mode|headers)|$)")
_ESCAPES = re.compile(
    r"(?im)^\s*(\.(shell|system|once|output|load|open|save|backup|restore|read|import)|\\!|system\s)"
    r"|\b(attach|writefile|readfile|load_extension|vacuum\s+into|(to|from)\s+program)\b"
)
_LOCAL = ("localhost", "127.0.0.1", "::1")

always("database", "dropdb dropuser mysqladmin pg_restore mongorestore")


def _statements(call: Call, text: str, destroys: bool = True) -> None:
    if not known(text) or _ESCAPES.search(text):
        call.flag("unclear", "its statements are not known, or reach beyond the database")
    for code in re.findall(r"(?m)^\s*(?:\.shell|\.system|\\!)\s+(.*)", text):
        call.shell(code)
    if destroys and _DESTROYS.search(text):
        call.flag("database")


@knows("sqlite3 sqlite duckdb litecli sqlite-utils")
def _sqlite(call: Call) -> None:
    parsed = options(call.args, "-cmd -init -separator -c")
    files = [re.sub(r"^file:|\?.*", "", operand) for operand in parsed.operands]
    if call.name == "sqlite-utils":
        call.touch("write", *files[1:2])
        return
    # A schema that is fed from one of the project's files is the project's own business.
    fed = call.stdin if known(call.stdin) else "schema"
    text = "\n".join([*parsed.values("-cmd -c"), *(parsed.operands[1:] or [fed])])
    reads = all(map(_QUERY.match, re.split(r";|\n(?=\.)", text))) and not parsed.has("-init")
    if files and files[0] != ":memory:":
        call.touch("read" if reads or "-readonly" in call.args else "write", files[0])
    # In the sandbox it is only one of the run's files.
    _statements(call, text, destroys=not call.where.confinement)


@knows("psql mysql mariadb mongo mongosh redis-cli valkey-cli pg_dump mysqldump createdb")
@knows("pg_isready clickhouse-client cqlsh")
def _client(call: Call) -> None:
    parsed = options(call.args, "-h --host -o -f --file")
    hosts = parsed.values("-h --host") + re.findall(
        r"://(?:[^@/\s]*@)?([^:/\s]+)", " ".join(call.args)
    )
    if any(host not in _LOCAL and not host.startswith("/") for host in hosts):
        call.flag("remote")
    call.touch("write", *parsed.values("-o -f --file" if "dump" in call.name else "-o"))
    _statements(call, "\n".join([*call.args, call.stdin if known(call.stdin) else ""]))
