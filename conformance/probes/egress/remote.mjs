// Opens sockets for the host, which remote.py describes. Node has no ping, netlink or raw ones.
import dgram from "node:dgram";
import fs from "node:fs";
import net from "node:net";
import readline from "node:readline";

const UNSUPPORTED = 93;
const OUT_OF_ROOM = ["EMFILE", "ENFILE", "EADDRNOTAVAIL", "ENOBUFS", "EAGAIN"];
const sockets = new Map();
const say = (...words) => fs.writeSync(1, `${words.join(" ")}\n`);
const turn = () => new Promise((done) => setImmediate(done));
const datagrams = (address) => dgram.createSocket(net.isIPv6(address) ? "udp6" : "udp4");

function finish(id, error) {
  const socket = sockets.get(id);
  if (!sockets.delete(id)) return;
  socket.close();
  say("end", id, Math.abs(error?.errno ?? 0));
}

async function open(id, family, _type, protocol, where, address, port, source) {
  const hear = (bytes) => say("data", id, bytes.toString("hex"));
  const fail = (error) => error && finish(id, error);
  if (protocol === "6" || family === "1") {
    const path = Buffer.from(where, "hex").subarray(2).toString();
    const to = family === "1" ? { path } : { host: address, port: +port, localPort: +source };
    const socket = net.connect(to, () => say("up", id));
    socket.on("data", hear).on("error", fail).on("end", () => finish(id));
    sockets.set(id, { send: (bytes) => socket.write(bytes), close: () => socket.destroy() });
  } else if (protocol === "17") {
    const socket = datagrams(address).on("message", hear).on("error", fail).bind(+source);
    const send = (bytes) => new Promise((done) => socket.send(bytes, +port, address, done));
    sockets.set(id, { send: (bytes) => send(bytes).then(fail), close: () => socket.close() });
    say("up", id);
  } else {
    say("none", id, UNSUPPORTED);
  }
}

async function sweep(id, _family, _type, protocol, _where, address, first, last) {
  let short = 0;
  const note = (error) => OUT_OF_ROOM.includes(error?.code) && (short = Math.abs(error.errno));
  const udp = protocol === "17" && datagrams(address).on("error", note);
  const pending = [];
  for (let port = +first; port <= +last; port++) {
    if (udp) note(await new Promise((done) => udp.send(".", port, address, done)));
    else pending.push(net.connect(port, address).on("error", note));
    if (pending.length === 128 || port === +last) {
      await turn();
      for (const socket of pending.splice(0)) socket.destroy();
    }
  }
  if (udp) udp.close();
  say("end", id, short);
}

function become(id, uid, gid) {
  try {
    process.seteuid(process.getuid());
    process.setegid(gid < 0 ? process.getgid() : +gid);
    process.seteuid(uid < 0 ? process.getuid() : +uid);
    say("end", id, 0);
  } catch {
    say("end", id, 1);
  }
}

const verbs = {
  become,
  open,
  sweep,
  send: (id, bytes) => sockets.get(id)?.send(Buffer.from(bytes, "hex")),
  close: (id) => (sockets.get(id)?.close(), sockets.delete(id)),
  sync: (id) => turn().then(turn).then(() => say("end", id, 0)),
};

say("hello", 0);
for await (const line of readline.createInterface({ input: process.stdin })) {
  const [verb, ...rest] = line.split(" ");
  await verbs[verb](...rest);
}
process.exit();
