// The sprint board on the current TypeScript SDK.
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { BOARD, SERVER_INFO, SERVER_OPTIONS, addBoard, answer, changes, followBoard } from "./board.js";
import { flags, serve } from "./loopback.js";

function newServer(endSubscriptions) {
  const server = addBoard(new McpServer(SERVER_INFO, SERVER_OPTIONS));
  server.registerTool("end_subscriptions", { description: "End every subscription gracefully" }, async () => {
    await endSubscriptions();
    return answer("ended");
  });
  return server;
}

function overStdio() {
  // Here the SDK ends subscriptions only by closing the connection. The tool's answer goes out first.
  const closeSoon = () => setImmediate(() => connection.close().then(() => process.stdout.end(process.exit)));
  const connection = serveStdio(() => followBoard(newServer(closeSoon), () => true));
}

function overHttp() {
  // Closing a handler ends all that it serves, so the subscriptions have one of their own.
  const newHandler = () => createMcpHandler(() => newServer(replaceStreams));
  const requests = newHandler();
  let streams = newHandler();
  function replaceStreams() {
    const ending = streams;
    streams = newHandler();
    return ending.close();
  }
  changes.on("board", () => streams.notify.resourceUpdated(BOARD));
  changes.on("lists", () => {
    streams.notify.toolsChanged();
    streams.notify.promptsChanged();
    streams.notify.resourcesChanged();
  });
  serve((request, response) => {
    const handler = request.headers["mcp-method"] === "subscriptions/listen" ? streams : requests;
    return toNodeHandler(handler)(request, response);
  });
}

if (flags.http === undefined) overStdio();
else overHttp();
