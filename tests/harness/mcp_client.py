"""Drives `donegate mcp` with the official SDK. The contract has the open variable `name`."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, stdio_client


async def main(mode):
    server = StdioServerParameters(command="donegate", args=["mcp"], env=dict(os.environ))
    async with Client(stdio_client(server), mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["list_criteria", "run_tick", "read_status"]
        assert (await client.call_tool("list_criteria", {})).structured_content["open_vars"] == ["name"]
        for name, verdict in [("b", "not-done"), ("a", "done")]:
            result = await client.call_tool("run_tick", {"vars": {"name": name}})
            assert not result.is_error
            assert result.structured_content["verdict"] == verdict
            assert json.loads(result.content[0].text) == result.structured_content
        assert (await client.call_tool("read_status", {})).structured_content["status"] == "done"
        print(client.protocol_version)


asyncio.run(main(sys.argv[1]))
