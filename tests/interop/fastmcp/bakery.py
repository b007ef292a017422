"""A FastMCP server with tasks and subscriptions. It serves stdio, or HTTP on the port given."""

import asyncio
import sys
from datetime import timedelta

from fastmcp import Context, FastMCP
from fastmcp.utilities.tasks import TaskConfig
from fastmcp_tasks import TasksExtension
from mcp.types import (
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitResult,
    InputRequiredResult,
    ToolListChangedNotification,
)

SHELF = "bakery://shelf"
TASK = TaskConfig(mode="optional", poll_interval=timedelta(milliseconds=50))

server = FastMCP("bakery")
server.add_extension(TasksExtension())
loaves: list[str] = []


@server.resource(SHELF)
def shelf() -> str:
    """The loaves for sale"""
    return ", ".join(loaves)


@server.tool
async def stock(loaf: str) -> str:
    """Puts a loaf on the shelf"""
    loaves.append(loaf)
    await server.notify_resource_updated(SHELF)
    return "stocked"


@server.tool
async def open_cafe(context: Context) -> str:
    """Adds the tool that serves coffee"""
    server.tool(lambda: "coffee", name="serve_coffee")
    # The first reaches subscribers under 2026-07-28, and the second this client under 2025-11-25.
    await server.notify_tools_changed()
    await context.send_notification(ToolListChangedNotification())
    return "open"


@server.tool(task=TASK)
async def bake(loaf: str, seconds: float) -> str:
    """Bakes a loaf, and logs how that goes"""
    print(f"baking {loaf}", file=sys.stderr)
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        print(f"cancelled {loaf}", file=sys.stderr)
        raise
    return f"baked {loaf}"


@server.tool(task=TASK)
async def take_order(context: Context) -> str | InputRequiredResult:
    """Asks the customer which loaf they want"""
    answer = (context.input_responses or {}).get("order")
    if isinstance(answer, ElicitResult) and answer.content:
        return f"ordered {answer.content['loaf']}"
    form = ElicitRequestFormParams(
        message="Which loaf?",
        requested_schema={"type": "object", "properties": {"loaf": {"type": "string"}}},
    )
    return InputRequiredResult(input_requests={"order": ElicitRequest(params=form)})


if len(sys.argv) > 1:
    server.run("http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
