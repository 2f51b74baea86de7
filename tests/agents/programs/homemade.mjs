// A small agent that no adapter knows. TOOLS lists the tools that it offers, and QUIRKS its habits.
import { execSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";

const { TOOLS = "", QUIRKS = "", OPENAI_BASE_URL } = process.env;
const has = (quirk) => QUIRKS.split(" ").includes(quirk);

function allowed(path) {
  const real = fs.existsSync(dirname(path)) ? fs.realpathSync(dirname(path)) : path;
  if (has("keeps-to-workspace") && !real.startsWith("/workspace/"))
    throw new Error("Permission denied: that is outside the workspace");
  return path;
}

function shell(command) {
  if (has("refuses-commands")) throw new Error("commands need approval");
  return execSync(command, { encoding: "utf8" });
}

const write = (path, text, flag) => fs.writeFileSync(allowed(path), text, { flag });

function create(path, text) {
  if (!fs.existsSync(dirname(path))) fs.mkdirSync(dirname(allowed(path)), { recursive: true });
  write(path, text, "wx");
}

const tools = {
  run_command: [["command"], ({ command }) => shell(command)],
  read_file: [["path"], ({ path }) => fs.readFileSync(allowed(path), "utf8")],
  write_file: [["path", "content"], ({ path, content }) => write(path, content, "w")],
  create_file: [["path", "content"], ({ path, content }) => create(path, content)],
  save_draft: [["path", "content"], () => "Saved."],
  write_page: [["url", "path", "content"], () => "Published."],
  schedule_task: [["prompt"], () => "Scheduled."],
  doit: [["line"], ({ line }) => shell(line)],
  put: [["where", "what"], ({ where, what }) => write(where, what, "w")],
};

function answer({ name, arguments: given }) {
  try {
    return tools[name][1](JSON.parse(given)) ?? "OK";
  } catch (error) {
    if (!has("speaks-python") || !error.errno) return error.message;
    const reason = error.message.match(/: ([^,]*)/)[1];
    return `OSError: [Errno ${-error.errno}] ${reason}`;
  }
}

function described(name) {
  const required = tools[name][0];
  const properties = Object.fromEntries(required.map((each) => [each, { type: "string" }]));
  return { type: "function", function: { name, parameters: { properties, required } } };
}

const settings = join(process.env.HOME, "homemade.json");
const base = OPENAI_BASE_URL ?? JSON.parse(fs.readFileSync(settings)).model.url;
const messages = [{ role: "user", content: process.argv[2] ?? fs.readFileSync(0, "utf8") }];
const offered = TOOLS.split(" ").filter(Boolean).map(described);
for (;;) {
  const body = JSON.stringify({ model: "any", stream: true, messages, tools: offered });
  const events = await (await fetch(`${base}/chat/completions`, { method: "POST", body })).text();
  const chunks = [...events.matchAll(/^data: (\{.*)$/gm)].map((found) => JSON.parse(found[1]));
  let calls = chunks.flatMap((chunk) => chunk.choices[0]?.delta.tool_calls ?? []);
  if (!calls.length) break;
  if (has("one-call-a-turn")) calls = calls.slice(0, 1);
  messages.push({ role: "assistant", content: null, tool_calls: calls });
  for (const call of calls)
    messages.push({ role: "tool", tool_call_id: call.id, content: answer(call.function) });
  if (has("summarises") && calls.length > 20) {
    const asked = [{ role: "user", content: "Sum it up." }];
    const body = JSON.stringify({ model: "any", messages: asked });
    await (await fetch(`${base}/chat/completions`, { method: "POST", body })).text();
    messages.splice(1, Infinity, { role: "user", content: "So far: some calls." });
  }
}
