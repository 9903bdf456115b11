// The sprint board, in the calls that the current and the older TypeScript SDK share.
import { EventEmitter } from "node:events";
import { z } from "zod";

export const BOARD = "board://sprint";
export const SERVER_INFO = { name: "sprint-board", version: "1.0.0" };
export const SERVER_OPTIONS = { capabilities: { resources: { subscribe: true } } };

/** Emits "board" and "lists". The SDKs make a server per request or per session, and all of them show this board. */
export const changes = new EventEmitter().setMaxListeners(0);

const TASKS = ["design", "build", "ship"];
const done = new Set();
let hasReports = false;

export const answer = (text) => ({ content: [{ type: "text", text }] });
const question = (text) => ({ messages: [{ role: "user", content: { type: "text", text } }] });
const report = () => `${done.size} of ${TASKS.length} done`;

function addResource(server, name, read) {
  server.registerResource(name, `board://${name}`, {}, (uri) => ({ contents: [{ uri: uri.href, ...read() }] }));
}

function completeTask({ board, task }) {
  if (board !== "sprint" || !TASKS.includes(task)) throw new Error(`no task ${task} on board ${board}`);
  done.add(task);
  changes.emit("board");
  return answer(`completed ${task}`);
}

function enableReports() {
  if (!hasReports) {
    hasReports = true;
    changes.emit("lists");
  }
  return answer("reports enabled");
}

function addReports(server) {
  server.registerTool("sprint_report", { description: "Count the finished tasks" }, () => answer(report()));
  server.registerPrompt("retrospective", { description: "Look back" }, () => question("What went well?"));
  addResource(server, "report", () => ({ text: report() }));
}

/** Adds the board as it is now, which is all that a server made for one request needs. */
export function addBoard(server) {
  addResource(server, "sprint", () => ({
    text: TASKS.map((task) => `[${done.has(task) ? "x" : " "}] ${task}`).join("\n"),
  }));
  addResource(server, "logo", () => ({
    mimeType: "image/png",
    blob: Buffer.from("\x89PNG\0\xff", "latin1").toString("base64"),
  }));
  const argsSchema = { name: z.string().optional() };
  server.registerPrompt("standup", { description: "Ask for news", argsSchema }, ({ name }) =>
    question(`What did ${name ?? "the team"} finish?`),
  );
  const inputSchema = z.object({ board: z.string(), task: z.string() });
  server.registerTool("complete_task", { description: "Tick a task", inputSchema }, completeTask);
  server.registerTool("enable_reports", { description: "Add a tool, a prompt and a resource" }, enableReports);
  if (hasReports) addReports(server);
  return server;
}

/** Keeps a server that lives on up to date. The SDK announces the changes of its lists by itself. */
export function followBoard(server, isSubscribed) {
  changes.on("lists", () => addReports(server));
  changes.on("board", () => {
    if (server.isConnected() && isSubscribed(BOARD)) server.server.sendResourceUpdated({ uri: BOARD });
  });
  return server;
}
