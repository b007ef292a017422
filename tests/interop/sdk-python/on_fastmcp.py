"""A stdio server on FastMCP."""

import shop
from fastmcp import FastMCP

server = FastMCP("shop")
server.tool(annotations=shop.READS)(shop.greet)
server.tool(annotations=shop.READS)(shop.count)
server.tool(annotations=shop.WRITES)(shop.restock)
server.resource("shop://hours")(shop.hours)
server.prompt()(shop.advertise)
server.run()
