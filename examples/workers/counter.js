// A worker with state: each session has its own running total.
const totals = new Map();
const send = (message) => console.log(JSON.stringify(message));

send({ protocol: 1, name: "counter", version: "1.0", sessions: true });
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, session, input, end } = JSON.parse(line);
  if (end) {
    totals.delete(session);
    return send({ id, output: null });
  }
  if (!Number.isInteger(input)) return send({ id, rejected: "not an integer" });
  const total = (totals.get(session) ?? 0) + input;
  if (session !== undefined) totals.set(session, total);
  send({ id, output: total });
});
