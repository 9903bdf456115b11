// The task tools of tests/tasks on the TypeScript SDK, which never pushes, and a tool that logs.
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { answer } from "./board.js";
import { flags, serve } from "./loopback.js";

const store = new InMemoryTaskStore();
const tasks = new TasksExtension(store, { defaultPollIntervalMs: 50 });
const oven = {};
oven.opened = new Promise((resolve) => (oven.open = resolve));

const WORK = {
  async greet(task) {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const params = { message: "Who?", requestedSchema };
    const { who } = await task.requireInput({ who: { method: "elicitation/create", params } });
    await task.complete(answer(`hello ${who.content.name}`));
  },
  async bake(task) {
    await task.status("in the oven");
    await oven.opened;
    await task.complete(answer("baked"));
  },
  burn: (task) => task.complete({ ...answer("burnt"), isError: true }),
  explode: (task) => task.fail({ code: -32001, message: "the oven exploded", data: { degrees: 900 } }),
};

function newServer() {
  const options = { capabilities: { logging: {} }, extensions: [tasks] };
  const server = new McpServer({ name: "tasks", version: "1.0.0" }, options);
  for (const [name, work] of Object.entries(WORK)) {
    server.registerTool(name, {}, async (context) => {
      const created = await tasks.create(context);
      // Waiting for input throws once the task has been cancelled.
      work(store.handle(created.taskId)).catch(() => {});
      return created;
    });
  }
  server.registerTool("open_oven", {}, () => {
    oven.open();
    return answer("open");
  });
  server.registerTool("chat", {}, async (context) => {
    for (const level of ["debug", "info", "warning", "error"]) await context.mcpReq.log(level, `a line of ${level}`);
    return answer("chatted");
  });
  return server;
}

if (flags.http === undefined) serveStdio(newServer);
else serve(toNodeHandler(createMcpHandler(newServer)));
