"""A stdio server on the Python SDK."""

import shop
from mcp.server import MCPServer

server = MCPServer("shop")
server.tool(annotations=shop.READS)(shop.greet)
server.tool(annotations=shop.READS)(shop.count)
server.tool(annotations=shop.WRITES)(shop.restock)
server.resource("shop://hours")(shop.hours)
server.prompt()(shop.advertise)
server.run()
