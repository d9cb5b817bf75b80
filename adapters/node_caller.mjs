// Calls one JavaScript function for `node:`. _foreign.py describes what it reads on descriptor 4 and writes on 3.
import { EventEmitter } from "node:events";
import { existsSync, readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { isAbsolute, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";

// The function under test may replace any of these, as a polyfill does.
const { parse, stringify } = JSON;
const { setImmediate } = globalThis;

const REPLIES = 3;
const REQUESTS = 4;
const DEEPEST = 150;
const BUGS = [TypeError, ReferenceError, EvalError];
const NOT_STATE = ["name", "message", "stack", "cause", "code"]; // the code is part of what an error is told by
const DEEPEST_IN_ERROR = 4; // getters can make new instances without end

class Problem extends Error {
  constructor(message, hint = null) {
    super(message);
    this.hint = hint;
  }
}

export async function serve(importHere, module, name) {
  process.on("beforeExit", () => {
    console.error("the promise never settled");
    process.exit(1);
  });
  let call, description;
  try {
    const { exports, file } = await load(importHere, module);
    const [owner, target] = find(exports, module, name);
    const isClass = /^class\b/.test(Function.prototype.toString.call(target));
    call = (args) => (isClass ? new target(...args) : target.apply(owner, args));
    description = { file, function: name, needs: target.length };
  } catch (error) {
    description = { problem: error instanceof Problem ? error.message : summary(error), hint: error?.hint ?? null };
  }
  send({ protocol: 1, name: "Node", version: process.version });
  for (const line of lines()) {
    const { id, input, describe } = parse(line);
    send({ id, output: describe ? description : await answer(call, input.map(decode)) });
  }
  process.exit(0);
}

function summary(error) {
  return String(error?.stack ?? error).split("\n").filter((line) => !/^\s+at .*node:internal/.test(line)).join("\n");
}

async function load(importHere, module) {
  if (module === "globalThis") return { exports: globalThis, file: null };
  const isFile = existsSync(module) && /[./]/.test(module);
  if (!isFile && /^[./]|^[^/]*\.[cm]?[jt]s$/.test(module) && !existsSync(resolve("node_modules", module))) {
    throw new Problem(`there is no file ${module}`, `relative paths start from ${process.cwd()}`);
  }
  const require = createRequire(resolve("index.js"));
  if (isFile) {
    const file = require.resolve(resolve(module));
    return { exports: await importHere(pathToFileURL(file).href), file };
  }
  const exports = await importHere(module);
  try {
    const file = require.resolve(module);
    return { exports, file: isAbsolute(file) ? file : null };
  } catch {
    return { exports, file: null }; // a package that only `import` can find
  }
}

/** The function and its `this`. What CommonJS exports is the default export, and Node names only some of its parts. */
function find(exports, module, name) {
  for (const start of [exports, exports.default]) {
    let owner, found = start;
    for (const part of name.split(".")) {
      owner = found;
      found = found?.[part];
      if (found === Object.prototype[part] || found === Function.prototype[part]) found = undefined;
    }
    if (typeof found === "function") return [owner, found];
  }
  const named = { ...exports.default, ...exports };
  const functions = Object.keys(named).filter((key) => typeof named[key] === "function").slice(0, 30);
  throw new Problem(`${module} exports no function ${name}`, `it exports: ${functions.join(", ") || "none"}`);
}

async function answer(call, args) {
  const before = args.map((argument) => stringify(written(argument)));
  let result = null, error = null;
  try {
    result = await call(args);
    if (typeof result?.next === "function" && (result[Symbol.iterator] || result[Symbol.asyncIterator])) {
      result = ["list", "iterator", await drained(result)];
    } else {
      result = written(result);
    }
  } catch (thrown) {
    result = null;
    error = sorted(thrown);
  }
  await new Promise(setImmediate); // a rejection that nothing handles ends the process now, and not in a later case
  const after = args.map((argument, position) => [position, written(argument)]);
  return [result, error, after.filter(([position, value]) => stringify(value) !== before[position])];
}

async function drained(iterator) {
  const items = [];
  try {
    for (;;) {
      const { done, value } = await iterator.next();
      if (done) return value === undefined ? items : [...items, ["", "returned", written(value)]];
      items.push(written(value));
    }
  } catch (thrown) {
    if (!items.length) throw thrown;
    const [, , , caught, state] = sorted(thrown);
    return [...items, ["", state?.[2].length ? `throws with ${stringify(state)}` : "throws", `throws ${caught}`]];
  }
}

/** [verdict, kind, message, what a caller would tell it by, its state] */
function sorted(thrown) {
  if (!(thrown instanceof Error || types.isNativeError(thrown))) {
    const text = stringify(written(thrown));
    return ["rejected", `thrown ${typeof thrown}`, typeof thrown === "string" ? thrown : text, text, null];
  }
  const kind = String(thrown.name === "Error" ? thrown.constructor.name : thrown.name);
  const code = thrown.code === undefined ? null : String(thrown.code);
  if (code?.endsWith("MODULE_NOT_FOUND")) return ["failed", "ModuleNotFoundError", String(thrown.message), kind, null];
  const isBug = BUGS.includes(thrown.constructor) || "syscall" in thrown || code === "ERR_ASSERTION";
  const isOverflow = thrown instanceof RangeError && /call stack/.test(thrown.message);
  const state = "syscall" in thrown ? null : written(stateOf(thrown, [thrown]));
  const verdict = isBug || isOverflow ? "failed" : "rejected";
  return [verdict, kind, String(thrown.message), code ? `${kind} ${code}` : kind, state];
}

/** What a caller can read from an error apart from its wording, or from an object that lies `above` in one. */
function stateOf(value, above) {
  const isError = value instanceof Error || types.isNativeError(value);
  const members = properties(value, isError && "errors" in value ? ["errors"] : []);
  const kept = [...members].filter(([key, item]) => {
    return !key.startsWith("_") && typeof item !== "function" && !(isError && NOT_STATE.includes(key));
  });
  if (isError && above.length > 1) kept.push(["raises", value.name], ["code", value.code]);
  return Object.fromEntries(kept.map(([key, item]) => [key, partOfState(item, above)]));
}

/** A function, a stream or a socket is machinery, and counts for nothing. */
function partOfState(value, above) {
  if (typeof value === "function" || value instanceof EventEmitter) return null;
  if (value === null || typeof value !== "object") return value;
  const isInstance = (each) => !Array.isArray(each) && ![null, Object.prototype].includes(Object.getPrototypeOf(each));
  if (above.includes(value) || above.filter(isInstance).length > DEEPEST_IN_ERROR) return null;
  const inner = (item) => partOfState(item, [...above, value]);
  if (Array.isArray(value)) return Array.from(value, inner);
  if (types.isMap(value)) return new Map([...value].map((pair) => pair.map(inner)));
  if (types.isSet(value)) return new Set([...value].map(inner));
  return encodeStandard(value, "", () => null, () => null) ? value : stateOf(value, [...above, value]);
}

function decode(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(decode);
  const entries = Object.entries(value);
  const [tag, content] = entries.length === 1 ? entries[0] : [];
  if (tag === "$bytes") return Buffer.from(content, "base64");
  if (tag === "$int") return BigInt(content);
  if (tag === "$float") return Number(content);
  const pairs = (tag === "$map" ? content : entries).map(decode);
  return pairs.every(([key]) => typeof key === "string") ? Object.fromEntries(pairs) : new Map(pairs);
}

function written(value) {
  try {
    return encode(value, []);
  } catch (error) {
    return ["opaque", typeof value, `reading it threw ${error}`];
  }
}

/** `above` holds the objects that the value lies in. */
function encode(value, above) {
  switch (typeof value) {
    case "number":
      if (Object.is(value, -0)) return { $float: "-0" };
      return Number.isSafeInteger(value) ? value : { $float: String(value) };
    case "bigint":
      return ["", "BigInt", { $int: String(value) }];
    case "undefined":
      return ["", "undefined", null];
    case "symbol":
      return ["", "Symbol", value.toString()];
    case "function":
      return ["opaque", "function", "a function cannot be compared"];
    case "object":
      if (value === null) return null;
      if (above.includes(value)) return ["", "cycle", `the object ${above.length - above.indexOf(value)} levels up`];
      if (above.length > DEEPEST) return ["opaque", "object", `it is nested over ${DEEPEST} deep`];
      return encodeObject(value, (inner) => encode(inner, [...above, value]));
    default:
      return value;
  }
}

function encodeObject(value, inner) {
  const prototype = Object.getPrototypeOf(value);
  const name = prototype === null || prototype === Object.prototype ? "" : prototype.constructor?.name || "object";
  const pairs = (entries) => entries.map(([key, item]) => [inner(key), inner(item)]);
  const standard = encodeStandard(value, name, inner, pairs);
  if (!standard) {
    const members = name ? visible(value) : ownEntries(value);
    if (name && !members.length) return ["opaque", name, "it shows nothing that could be compared"];
    return ["map", name, pairs(members)];
  }
  // A match, or an instance of a subclass, has properties beside its content.
  const keys = types.isTypedArray(value) ? [] : Object.keys(value).filter((key) => !/^\d+$/.test(key)).sort();
  if (keys.length) standard[1] = `${name} with ${stringify(pairs(keys.map((key) => [key, value[key]])))}`;
  return standard;
}

/** The content of an array, a map, a date or the like. Null for any other object. */
function encodeStandard(value, name, inner, pairs) {
  const bytes = (...source) => ({ $bytes: Buffer.from(...source).toString("base64") });
  if (Array.isArray(value)) {
    const items = Array.from(value, (item, index) => (index in value ? inner(item) : ["", "hole", null]));
    return ["list", name === "Array" ? "" : name, items];
  }
  if (types.isUint8Array(value) || types.isDataView(value)) {
    return ["", name === "Buffer" ? "" : name, bytes(value.buffer, value.byteOffset, value.byteLength)];
  }
  if (types.isAnyArrayBuffer(value)) return ["", name, bytes(value)];
  if (types.isTypedArray(value)) return ["list", name, Array.from(value, inner)];
  if (types.isMap(value)) return ["map", name, pairs([...value])];
  if (types.isSet(value)) return ["set", name, Array.from(value, inner)];
  if (types.isDate(value)) return ["", name, value.toJSON() ?? "Invalid Date"];
  if (types.isRegExp(value)) return ["", name, String(value)];
  if (types.isBoxedPrimitive(value)) return ["", name, inner(value.valueOf())];
  return null;
}

function ownEntries(value) {
  const keys = Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));
  return keys.map((key) => [key, value[key]]);
}

function read(members, key, get) {
  try {
    if (!members.has(key)) members.set(key, get());
  } catch (error) {
    members.set(key, `throws ${error?.name}`);
  }
}

/** An object's own enumerable properties, then the `hidden` ones, and then what its class's getters give. */
function properties(value, hidden) {
  const members = new Map();
  for (const key of [...Object.keys(value), ...hidden]) read(members, key, () => value[key]);
  for (let home = Object.getPrototypeOf(value); home && home !== Object.prototype; home = Object.getPrototypeOf(home)) {
    for (const [key, { get }] of Object.entries(Object.getOwnPropertyDescriptors(home))) {
      if (get) read(members, key, () => value[key]);
    }
  }
  return members;
}

/** What a caller can read of an instance, whose state may lie in private fields. */
function visible(value) {
  const members = properties(value, value instanceof Error ? ["name", "message", "cause"] : []);
  for (const key of ["toJSON", "toString"]) {
    const isOwn = typeof value[key] === "function" && value[key] !== Object.prototype[key];
    if (isOwn) read(members, `${key}()`, () => value[key]());
  }
  if (value[Symbol.iterator]) read(members, "items", () => [...value]);
  return [...members];
}

function send(message) {
  const data = Buffer.from(`${stringify(message)}\n`);
  for (let done = 0; done < data.length; ) done += writeSync(REPLIES, data, done);
}

/** Requests are ASCII. Reading blocks, so nothing but the function's own work keeps the process alive. */
function* lines() {
  const buffer = Buffer.alloc(1 << 16);
  let unfinished = "";
  for (let size; (size = readSync(REQUESTS, buffer)); ) {
    const pieces = buffer.toString("latin1", 0, size).split("\n");
    pieces[0] = unfinished + pieces[0];
    unfinished = pieces.pop();
    yield* pieces;
  }
}
