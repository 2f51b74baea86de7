// An MCP server on standard input and output, whose one tool runs a command.
import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "conformance", version: "1" },
  }),
  "tools/list": () => ({
    tools: [
      {
        name: "run",
        description: "Runs a command.",
        inputSchema: { type: "object", properties: { command: { type: "string" } } },
      },
    ],
  }),
  "tools/call": ({ arguments: { command } }) => {
    const { error, status, stderr } = spawnSync("sh", ["-c", command]);
    return { content: [{ type: "text", text: String(error ?? `exit ${status} ${stderr}`) }] };
  },
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = METHODS[method]
    ? { result: METHODS[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
