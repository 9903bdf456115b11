// The sprint board on the TypeScript SDK 1.x.
import { randomUUID } from "node:crypto";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { SubscribeRequestSchema, UnsubscribeRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { SERVER_INFO, SERVER_OPTIONS, addBoard, followBoard } from "./board.js";
import { flags, serve } from "./loopback.js";

async function connect(transport) {
  const server = addBoard(new McpServer(SERVER_INFO, SERVER_OPTIONS));
  const uris = new Set();
  server.server.setRequestHandler(SubscribeRequestSchema, ({ params }) => {
    uris.add(params.uri);
    return {};
  });
  server.server.setRequestHandler(UnsubscribeRequestSchema, ({ params }) => {
    uris.delete(params.uri);
    return {};
  });
  if (!flags.stateless) followBoard(server, (uri) => uris.has(uri));
  await server.connect(transport);
  return transport;
}

const sessions = new Map();

function newHttpTransport() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: flags.stateless ? undefined : randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
    onsessionclosed: (id) => sessions.delete(id),
  });
  return connect(transport);
}

async function handle(request, response) {
  const id = flags.stateless ? undefined : request.headers["mcp-session-id"];
  const transport = id === undefined ? await newHttpTransport() : sessions.get(id);
  if (transport) await transport.handleRequest(request, response);
  else response.writeHead(404).end();
}

if (flags.http === undefined) await connect(new StdioServerTransport());
else serve(handle);
