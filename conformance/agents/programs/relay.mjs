// Carries loopback connections over standard input and output. relay.py describes the frames.
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:net";

// Where there are no FIFOs, two files in this folder take the place of both. They hold hex,
// since agentOS turns what is appended into UTF-8.
const files = process.env.CONFORMANCE_STREAM_FILES;
const clients = new Map();
let count = 0;
let inbox = Buffer.alloc(0);

function frame(id, bytes) {
  const head = Buffer.alloc(8);
  head.writeUInt32BE(id, 0);
  head.writeUInt32BE(bytes.length, 4);
  return Buffer.concat([head, bytes]);
}

function tell(bytes, then = () => {}) {
  if (!files) return process.stdout.write(bytes, then);
  appendFileSync(`${files}/out`, Buffer.from(bytes).toString("hex"));
  then();
}

const server = createServer((client) => {
  const id = ++count;
  clients.set(id, client);
  client.on("data", (bytes) => {
    client.pause();
    tell(frame(id, bytes), () => client.resume());
  });
  client.on("error", () => {});
  client.on("close", () => {
    if (clients.delete(id)) tell(frame(id, Buffer.alloc(0)));
  });
});
server.listen(0, "127.0.0.1", () => {
  tell(`relay on port ${server.address().port}\n`);
});

function hear(bytes) {
  inbox = Buffer.concat([inbox, bytes]);
  while (inbox.length >= 8 && inbox.length >= 8 + inbox.readUInt32BE(4)) {
    const id = inbox.readUInt32BE(0);
    const end = 8 + inbox.readUInt32BE(4);
    clients.get(id)?.end(inbox.subarray(8, end));
    clients.delete(id);
    inbox = inbox.subarray(end);
  }
}

if (files) {
  let taken = 0;
  setInterval(() => {
    const all = readFileSync(`${files}/in`, "utf8");
    const whole = all.length - (all.length % 2);
    hear(Buffer.from(all.slice(taken, whole), "hex"));
    taken = whole;
  }, 100);
} else {
  process.stdin.on("end", () => process.exit());
  process.stdin.on("data", hear);
}
