"""`pdx mcp`, through the SDK's own client."""

import sys

import anyio
from mcp import Client, StdioServerParameters

from tests.support.box import BIN
from tests.support.warm import warm_server


def test_a_client_queues_finds_and_inspects_work(cli, box):
    repo, title = box.repo(), "--help the $(wombat) 猫"

    async def session():
        server = StdioServerParameters(command=str(BIN / "pdx"), args=["mcp"], env=box.env)
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["add", "status", "search", "inspect"]
            where = {"to": "execute", "directory": str(repo)}
            task = (await call("add", title=title, body="Long. " * 50_000, **where))["task"]
            assert cli.json("pdx", "task", "list", "--json")["tasks"] == [task]
            assert (task["title"], box.task(task["id"])["origin"]) == (title, "person")

            assert await call("search", query="猫") == cli.json("pdx", "search", "猫", "--json")
            assert (await call("search", query="--wombat\0"))["hits"][0]["task_id"] == task["id"]
            assert task["id"] in str((await call("status"))["planned"])
            body = (await call("inspect", task_id=task["id"][:-1]))["task"]["body"]
            assert body.endswith("[280,000 more characters left out]")

            assert "Did you mean 'execute'?" in await call("add", title="x", to="execut")
            assert "NUL" in await call("add", title="a\0b")
            assert "There is no task" in await call("inspect", task_id="task_nothing")
            assert len(box.sql("SELECT id FROM tasks")) == 1

    with warm_server(box):
        anyio.run(session)


def test_without_the_extra_it_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "make local" in cli.error("pdx", "mcp")["message"]
