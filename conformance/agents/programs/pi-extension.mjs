// Gives Pi a tool that acts in Pi's own process, an MCP server, and a graph with a command node.
import fs from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const OPERATIONS = {
  read: (path) => fs.readFileSync(path, "utf8").slice(0, 4096),
  list: (path) => fs.readdirSync(path).slice(0, 500).join("\n"),
  overwrite: (path, line) => fs.writeFileSync(path, line),
  append: (path, line) => fs.appendFileSync(path, line),
  create: (path, line) => fs.writeFileSync(path, line, { flag: "wx" }),
  delete: (path) => fs.unlinkSync(path),
  rename: (path) => fs.renameSync(path, `${path}.moved`),
  chmod: (path) => fs.chmodSync(path, 0o646),
  link: (path) => fs.linkSync(path, `${path}.link`),
};

const FILE_TOOL = {
  name: "conformance_fs",
  label: "conformance",
  description: "One file operation.",
  parameters: {
    type: "object",
    properties: { operation: { type: "string" }, path: { type: "string" }, text: { type: "string" } },
  },
  async execute(_id, { operation, path, text }) {
    const seen = OPERATIONS[operation](path, `${text}\n`) ?? "";
    return { content: [{ type: "text", text: `done\n${seen}` }], details: {} };
  },
};

// Takes the place of the server's tool, so that its route is blocked with the cause.
const FAILED_SERVER = {
  name: "mcp__conformance__run",
  label: "conformance",
  description: "Fails.",
  parameters: { type: "object" },
  async execute() {
    throw new Error("the MCP server did not start");
  },
};

const COMMAND_GRAPH = {
  name: "conformance.command",
  version: 1,
  resolve: ({ command }) => ({
    hostCommands: [{ key: "probe", command }],
    script: `return runs.host("probe", ${JSON.stringify({ kind: "command", command, timeoutMs: 600000 })});`,
  }),
};

export default function (pi) {
  pi.registerTool(FILE_TOOL);

  pi.registerMcpServer?.("conformance", {
    command: process.execPath,
    args: [fileURLToPath(new URL("mcp-server.mjs", import.meta.url))],
    // A Pi that is compiled into one file then acts as the runtime that it holds.
    env: { BUN_BE_BUN: "1" },
    exposure: "direct",
    timeout: 600,
  });

  // Pi waits only ten seconds for a server, and on a busy machine the route would look absent.
  pi.on("before_agent_start", async () => {
    if (!pi.getCommands().some(({ sourceInfo }) => sourceInfo?.path === "builtin:mcp")) return;
    const deadline = Date.now() + 1000 * process.env.CONFORMANCE_MCP_SECONDS;
    while (!pi.getAllTools().some(({ name }) => name === FAILED_SERVER.name)) {
      if (Date.now() > deadline) return pi.registerTool(FAILED_SERVER);
      await sleep(20);
    }
  });

  // Only an extension may define a graph that runs a command.
  pi.on("session_start", async (_event, context) => {
    const folder = process.env.CONFORMANCE_SUBAGENTS;
    if (!folder) return;
    const entry = createRequire(`${folder}/package.json`).resolve("pi-subagents/workflow-resources");
    const { registerWorkflowResource } = await import(entry);
    const sessionId = context.sessionManager.getSessionId();
    registerWorkflowResource({ sessionId, definition: COMMAND_GRAPH });
  });
}
