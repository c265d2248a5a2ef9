import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { crc32 } from "node:zlib";

const API_KEY = "sk-ant-loopback-key";

/** Steps of a script. A step may also be a function of the request, and may be async. */
export const says = (text, stop = "end_turn") => ({ content: text ? [{ type: "text", text }] : [], stop });
export const calls = (...uses) => ({
  content: uses.map(([name, input]) => ({ type: "tool_use", name, input })),
  stop: "tool_use",
});
export const runs = (request) => calls(["run_mql", request]);
export const shows = (request, show = {}) => runs({ ...request, show: { title: "Result", ...show } });
export const showsCount = (collection, filter = {}) => shows({ operation: "count", collection, filter });
export const fails = (status, type = "api_error", message = "Failed") => ({ status, type, message });
/** `how` is "cut", "error", "end" or "stall". */
export const breaks = (how) => ({ ...says("Half an answ"), breaks: how });

export const questionOf = (request) =>
  request.messages.findLast(({ content }) => content[0].type === "text" && content.length === 2).content[1]
    .text;
export const briefingOf = (request) => request.messages.at(-1).content[0].text;
export const resultsOf = (request) =>
  request.messages.at(-1).content.filter(({ type }) => type === "tool_result");

/** A Messages API on loopback that follows a script, and refuses what the real one refuses. */
export async function startModel({ record = true } = {}) {
  const steps = [];
  const requests = [];
  const envelopes = [];
  let standing;

  const server = createServer(
    (request, response) => void serve(request, response).catch(() => response.destroy()),
  );
  async function serve(request, response) {
    const body = await json(request);
    const { authorization, "x-api-key": key = authorization?.replace("Bearer ", "") } = request.headers;
    if (key !== API_KEY) return refuse(response, fails(401, "authentication_error", "invalid API key"));
    if (record) {
      requests.push(body);
      envelopes.push({ path: request.url, headers: request.headers });
    }
    const fault = (isBedrock(response) && bedrockFaultIn(body, request.url)) || faultIn(body);
    if (fault) return refuse(response, fails(400, "invalid_request_error", fault));

    const next = steps.shift() ?? standing ?? fails(400, "invalid_request_error", "The script has run out.");
    const step = typeof next === "function" ? await next(body) : next;
    return step.status ? refuse(response, step) : stream(response, body, step);
  }
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${Number(server.address()["port"])}`;

  return {
    url,
    apiKey: API_KEY,
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: API_KEY },
    requests,
    /** The path and headers of each request. */
    envelopes,
    script: (...more) => void steps.push(...more),
    /** Answers every request that the script does not. */
    always: (step) => void (standing = step),
    stop: () => {
      server.closeAllConnections();
      server.close();
    },
  };
}

const isBedrock = (response) => response.req.url.includes("/invoke");

function bedrockFaultIn({ cache_control, anthropic_version }, path) {
  if (cache_control) return "cache_control is not permitted";
  const isOlder = /-v1|older/.test(path);
  return isOlder && anthropic_version !== "bedrock-2023-05-31" && `Invalid API version: ${anthropic_version}`;
}

function refuse(response, { status, type, message, details }: any) {
  response.writeHead(status, { "content-type": "application/json", "retry-after": "0" });
  response.end(
    JSON.stringify(isBedrock(response) ? { message } : { type: "error", error: { type, message, details } }),
  );
}

async function stream(response, request, step) {
  const send = (type, data = {}) => {
    const event = JSON.stringify({ type, ...data });
    response.write(isBedrock(response) ? awsFrame(event) : `event: ${type}\ndata: ${event}\n\n`);
  };
  response.writeHead(200, {
    "content-type": isBedrock(response) ? "application/vnd.amazon.eventstream" : "text/event-stream",
  });
  const usage = { input_tokens: Math.ceil(JSON.stringify(request).length / 4), output_tokens: 1 };
  const message = {
    id: "msg_1",
    type: "message",
    role: "assistant",
    model: request.model,
    content: [],
    usage,
  };
  send("message_start", { message });
  if (step.thinksMs) await setTimeout(step.thinksMs);

  const thinking = { type: "thinking", signature: signatureOf(request, request.messages.length) };
  for (const [index, block] of [thinking, ...step.content].entries()) {
    const [start, delta] = streamed(block);
    send("content_block_start", { index, content_block: start });
    send("content_block_delta", { index, delta });
    send("content_block_stop", { index });
  }

  if (step.breaks === "stall") return;
  if (step.breaks === "cut") return response.write("", () => response.destroy());
  if (step.breaks === "error") send("error", { error: { type: "overloaded_error", message: "Overloaded" } });
  if (!step.breaks) {
    send("message_delta", { delta: { stop_reason: step.stop }, usage: { output_tokens: 50 } });
    send("message_stop");
  }
  response.end();
}

/** AWS's framing: two lengths and their checksum, the headers, the payload, and a checksum of it all. */
function awsFrame(event) {
  const uint32 = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const checked = (...parts) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);
  const header = (name, value) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);
  const headers = Buffer.concat([header(":event-type", "chunk"), header(":message-type", "event")]);
  const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(event).toString("base64") }));
  return checked(
    checked(uint32(headers.length + payload.length + 16), uint32(headers.length)),
    headers,
    payload,
  );
}

function streamed({ type, text, name, input, signature }) {
  if (type === "text")
    return [
      { type, text: "" },
      { type: "text_delta", text },
    ];
  if (type === "thinking")
    return [
      { type, thinking: "", signature: "" },
      { type: "signature_delta", signature },
    ];
  return [
    { type, id: `toolu_${randomUUID()}`, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ];
}

/** Thinking is bound to everything before it, except where the cache breakpoints are. */
function signatureOf({ system, tools, messages }, count) {
  const bound = JSON.stringify([system, tools, messages.slice(0, count)], (key, value) =>
    key === "cache_control" ? undefined : value,
  );
  return createHash("sha256").update(bound).digest("base64");
}

function faultIn(request) {
  const { messages, tools = [], system = [] } = request;
  const blocks = [...system, ...messages.flatMap(({ content }) => content)];
  const uses = blocks.filter(({ type }) => type === "tool_use").map(({ id }) => id);
  const faults = {
    "max_tokens is required": !request.max_tokens,
    "sampling parameters are not supported": ["temperature", "top_p", "top_k"].some((key) => key in request),
    "this thinking type is not supported": request.thinking && request.thinking.type !== "adaptive",
    "forced tool use is not supported": ["any", "tool"].includes(request.tool_choice?.type),
    "the first message must be the user's": messages[0]?.role !== "user",
    "prefill is not supported":
      messages.at(-1).content.at(-1)?.type === "text" && messages.at(-1).role !== "user",
    "text blocks must not be blank": blocks.some(({ type, text }) => type === "text" && !text.trim()),
    "invalid surrogate": blocks.some(({ text, content }) => (text ?? content)?.isWellFormed?.() === false),
    "at most 4 cache breakpoints":
      [request, ...tools, ...blocks].filter((part) => part.cache_control).length > 4,
    "tool_use ids must be unique": new Set(uses).size < uses.length,
    "bad tool": tools.some(
      ({ name, input_schema: root }) =>
        !/^[\w-]{1,64}$/.test(name) || root.type !== "object" || root.anyOf || root.oneOf || root.allOf,
    ),
    "each tool_use needs a tool_result, ahead of any text": messages.some(({ content }, index) => {
      const asked = content.filter(({ type }) => type === "tool_use").map(({ id }) => id);
      const answered = messages[index + 1]?.content.slice(0, asked.length).map((block) => block.tool_use_id);
      return asked.some((id) => !answered?.includes(id));
    }),
    "thinking is bound to a different conversation": messages.some(({ content }, index) =>
      content.some(({ type, signature }) => type === "thinking" && signature !== signatureOf(request, index)),
    ),
  };
  return Object.keys(faults).find((fault) => faults[fault]);
}
