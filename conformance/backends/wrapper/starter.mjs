// The first process of ours in agentOS, where a program that a shell has started can start no
// other. It runs our shell, and starts whatever that shell asks for. starter.sh is the other end.
const { spawn } = require("node:child_process");
const fs = require("node:fs");

const OUTPUT_LIMIT = 1 << 20;
const fields = (file, end) => fs.readFileSync(file, "utf8").split(end).slice(0, -1);

function start(state) {
  const [cwd, program, ...words] = fields(`${state}/command`, "\0");
  const variables = fs.readFileSync(`${state}/environment`, "utf8").matchAll(/([^\0=]+)=([^\0]*)/g);
  // The runtime sets its own anew for each program.
  const ours = [...variables].filter(([, name]) => !name.startsWith("AGENTOS_"));
  const env = Object.fromEntries(ours.map((each) => each.slice(1)));
  const child = spawn(program, words, { cwd, env });
  let kept = 0;
  const keep = (bytes) => {
    if ((kept += bytes.length) < OUTPUT_LIMIT) fs.appendFileSync(`${state}/output`, bytes);
  };
  const end = (status) => fs.writeFileSync(`${state}/status`, `${status ?? 127}\n`);
  child.stdout.on("data", keep);
  child.stderr.on("data", keep);
  child.on("error", () => end());
  child.on("exit", end);
  if (fs.existsSync(`${state}/input`)) child.stdin.write(fs.readFileSync(`${state}/input`));
  child.stdin.end();
}

// `name` is a folder at the top of the workspace, and `script` is starter.sh.
function serve(name, script) {
  const places = [process.cwd(), "/workspace"].map((each) => `${each}/${name}`);
  const folder = places.find((each) => fs.existsSync(each));
  if (!folder) return console.log("the workspace is neither the working folder nor /workspace");
  const shell = spawn("sh", ["-c", script, "sh", folder]);
  shell.stdout.on("data", (bytes) => process.stdout.write(bytes));
  // It comes out of step with the replies, and so could be taken for part of the next one.
  shell.stderr.on("data", () => {});
  shell.on("exit", () => process.exit());
  shell.stdin.end();
  let started = 0;
  setInterval(() => {
    const asked = fields(`${folder}/starts`, "\0");
    while (started < asked.length) start(asked[started++]);
  }, 200);
}
