// The side-by-side workloads of benches/README.md on the official TypeScript SDK, set up at its best: the revision
// is pinned, and whatever is timed follows a round that warms up the JIT.
import { text } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [target, workload, count, argument] = process.argv.slice(2);
const watchedUri = (index) => `file:///project/assets/${String(index).padStart(6, "0")}`;
const uris = Array.from({ length: Number(count) }, (_, index) => watchedUri(index));

const monotonicNs = () => Number(process.hrtime.bigint());

function cpuNs() {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1000;
}

const client = new Client({ name: "bench", version: "0" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
await client.connect(
  target.includes("://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target }),
);

async function call(name, json) {
  return (await client.callTool({ name, arguments: JSON.parse(json) })).content[0].text;
}

async function follow(script, timed = false) {
  const numbers = [];
  const received_ns = [];
  client.setNotificationHandler("notifications/resources/updated", ({ params: { uri } }) => {
    if (timed) received_ns.push(monotonicNs());
    numbers.push(Number(uri.slice(uri.lastIndexOf("/") + 1)));
  });
  const subscription = await client.listen({ resourceSubscriptions: uris });
  const start = cpuNs();
  await call("play", script);
  const ending = await subscription.closed;
  if (ending !== "graceful") throw new Error(`the subscription ended as ${ending}`);
  // Handlers are promise jobs, and the last of them may not have run yet.
  await new Promise(setImmediate);
  return { cpu_ns: cpuNs() - start, numbers, received_ns };
}

async function read() {
  const start = cpuNs();
  let bytes = 0;
  for (let done = 0; done < Number(count); done++) {
    bytes += (await client.readResource({ uri: argument })).contents[0].text.length;
  }
  return { cpu_ns: cpuNs() - start, bytes };
}

async function idle() {
  for (const uri of uris) await client.listen({ resourceSubscriptions: [uri] });
  return { acknowledged_ns: monotonicNs() };
}

const burst = () => follow(argument).then(() => follow(argument));
const latency = () => {
  const warmUp = JSON.stringify({ events: JSON.parse(argument).events * 10 });
  return follow(warmUp).then(() => follow(argument, true));
};
const workloads = { burst, distinct: burst, "latency-inline": latency, read: () => read().then(read), idle };

console.log(JSON.stringify(await workloads[workload]()));
await text(process.stdin);
process.stdout.write(`${await call("report", "{}")}\n`, () => process.exit());
