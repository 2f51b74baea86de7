// Lays the JSON in the second argument over the settings file that the first names.
import fs from "node:fs";

const [file, overrides] = process.argv.slice(1);
const STRING_OR_COMMENT = /("(?:\\.|[^"\\])*")|\/\/.*|\/\*[^]*?\*\//g;

const isTable = (value) => value?.constructor === Object;

function merge(base, over) {
  if (!isTable(base) || !isTable(over)) return over;
  const changed = Object.entries(over).map(([key, value]) => [key, merge(base[key], value)]);
  return { ...base, ...Object.fromEntries(changed) };
}

const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
let settings;
try {
  settings = JSON.parse(text.replace(STRING_OR_COMMENT, "$1").trim() || "{}");
} catch {
  // The parser's own message quotes the file, which may hold a secret.
  console.log("it is not valid JSON");
  process.exit(1);
}
fs.writeFileSync(file, JSON.stringify(merge(settings, JSON.parse(overrides))));
