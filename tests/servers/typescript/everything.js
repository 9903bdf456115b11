// Runs server-everything, which by itself listens on every interface and logs to stdout.
import { Server } from "node:http";
import { HOST, flags, printUrl } from "./loopback.js";

const listen = Server.prototype.listen;
Server.prototype.listen = function (_port, onListening) {
  this.once("listening", () => printUrl(this, flags.sse ? "/sse" : "/mcp"));
  return listen.call(this, Number(flags.http), HOST, onListening);
};
console.log = console.error;

const httpTransport = flags.sse ? "sse" : "streamableHttp";
const transport = flags.http === undefined ? "stdio" : httpTransport;
await import(`@modelcontextprotocol/server-everything/dist/transports/${transport}.js`);
