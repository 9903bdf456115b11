// The command line that the servers share, and their loopback port.
import { createServer } from "node:http";
import { parseArgs } from "node:util";

export const { values: flags } = parseArgs({
  options: { http: { type: "string" }, stateless: { type: "boolean" }, sse: { type: "boolean" } },
});

export const HOST = "127.0.0.1";

export function printUrl(server, path) {
  process.stdout.write(`http://${HOST}:${server.address().port}${path}\n`);
}

export function serve(handle) {
  const server = createServer(handle).listen(Number(flags.http), HOST, () => printUrl(server, "/mcp"));
}
