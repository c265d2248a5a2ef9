import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished, vi } from "vitest";
import { ToolRegistry } from "../../src/tools/registry.js";

/** A loopback site for one test. `paths` lists what it was asked for. */
export async function startSite(respond) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    respond(response, request.url);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { paths, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}

export function serving(body, type = "text/html", headers = {}) {
  return (response) => response.writeHead(200, { "content-type": type, ...headers }).end(body);
}

export function run(tool, input, context) {
  return new ToolRegistry().add(tool).execute(tool.name, input, context);
}

export function turnWith(...urls) {
  return { id: "turn", hide: {}, scope: { read: [], write: "" }, now: new Date(), urls: new Set(urls) };
}

/** Gives the test a function that makes the next deadline pass. */
export function controlDeadline() {
  const deadline = new AbortController();
  const timeout = vi.spyOn(AbortSignal, "timeout").mockReturnValueOnce(deadline.signal);
  onTestFinished(() => timeout.mockRestore());
  return () => deadline.abort();
}
