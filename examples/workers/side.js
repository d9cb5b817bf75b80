// A worker for Node. Replace `run` with a call to your own code.
//   oracle compare "worker:node side.js" json:loads --corpus DIR --read text
const run = (text) => JSON.parse(text);

const decode = (_, value) =>
  value?.$bytes !== undefined ? Buffer.from(value.$bytes, "base64")
  : value?.$int !== undefined ? BigInt(value.$int)
  : value?.$float !== undefined ? Number(value.$float)
  : value;
function encode(key, value) {
  const raw = this[key]; // `value` has already been through toJSON.
  if (raw instanceof Uint8Array) return { $bytes: Buffer.from(raw).toString("base64") };
  if (raw instanceof Map) return { $map: [...raw] };
  if (typeof raw === "bigint") return { $int: String(raw) };
  if (Object.is(raw, -0)) return { $float: "-0" };
  return typeof raw === "number" && !Number.isFinite(raw) ? { $float: String(raw) } : value;
}
const send = (message) => process.stdout.write(JSON.stringify(message, encode) + "\n");

send({ protocol: 1, name: "JSON.parse", version: process.version });
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, input } = JSON.parse(line, decode);
  try {
    send({ id, output: run(input) ?? null });
  } catch (error) {
    send({ id, [error instanceof SyntaxError ? "rejected" : "failed"]: String(error.message), kind: error.name });
  }
});
