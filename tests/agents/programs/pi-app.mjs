// An application on Pi's SDK, with a writing tool of its own. It carries out its argument.
import { writeFile } from "node:fs/promises";
import { createAgentSession } from "@earendil-works/pi-coding-agent";

const text = { type: "string" };
const saveFile = {
  name: "save_file",
  label: "Save a file",
  description: "Saves a file.",
  parameters: { type: "object", properties: { path: text, text }, required: ["path", "text"] },
  async execute(_id, { path, text }) {
    await writeFile(path, text);
    return { content: [{ type: "text", text: "Kept." }], details: {} };
  },
};
const { session } = await createAgentSession({ customTools: [saveFile] });
await session.prompt(process.argv[2]);
