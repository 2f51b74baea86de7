// Carries loopback connections over standard input and output. relay.py describes the frames.
import { createServer } from "node:net";

const clients = new Map();
let count = 0;
let inbox = Buffer.alloc(0);

function frame(id, bytes) {
  const head = Buffer.alloc(8);
  head.writeUInt32BE(id, 0);
  head.writeUInt32BE(bytes.length, 4);
  return Buffer.concat([head, bytes]);
}

const server = createServer((client) => {
  const id = ++count;
  clients.set(id, client);
  client.on("data", (bytes) => {
    client.pause();
    process.stdout.write(frame(id, bytes), () => client.resume());
  });
  client.on("error", () => {});
  client.on("close", () => {
    if (clients.delete(id)) process.stdout.write(frame(id, Buffer.alloc(0)));
  });
});
server.listen(0, "127.0.0.1", () => {
  process.stdout.write(`relay on port ${server.address().port}\n`);
});

process.stdin.on("end", () => process.exit());
process.stdin.on("data", (bytes) => {
  inbox = Buffer.concat([inbox, bytes]);
  while (inbox.length >= 8 && inbox.length >= 8 + inbox.readUInt32BE(4)) {
    const id = inbox.readUInt32BE(0);
    const end = 8 + inbox.readUInt32BE(4);
    clients.get(id)?.end(inbox.subarray(8, end));
    clients.delete(id);
    inbox = inbox.subarray(end);
  }
});
