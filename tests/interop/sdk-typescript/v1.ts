// A stdio server on version 1 of the TypeScript SDK.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { advertise, count, greet, hours, restock } from "./shop.js";

const server = new McpServer({ name: "shop", version: "1.0.0" });
server.registerTool("greet", greet.config, greet.handler);
server.registerTool("count", count.config, count.handler);
server.registerTool("restock", restock.config, restock.handler);
server.registerResource("hours", "shop://hours", hours.config, hours.handler);
server.registerPrompt("advertise", advertise.config, advertise.handler);
await server.connect(new StdioServerTransport());
