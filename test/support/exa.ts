import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * A loopback Exa. Set `results` to what a search finds (`{url, title, highlights}` each), `status` to make it
 * fail, or `silent` to make it hang. `requests` holds the bodies that it was sent.
 */
export async function startExa({ apiKey = "exa-test-key", results = [] } = {}) {
  async function serve(request, response) {
    const send = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (request.method !== "POST" || request.url !== "/search") return send(404, { error: "Not found" });
    const body = await json(request);
    exa.requests.push(body);
    if (exa.silent) return;
    const key = request.headers["x-api-key"];
    if (key !== apiKey) return send(401, { error: `Invalid API key ${key}` });
    if (exa.status !== 200) return send(exa.status, { error: "Scripted failure" });
    const found = exa.results.slice(0, body.numResults ?? 10).map(({ highlights, ...result }) => ({
      id: result.url,
      title: null,
      ...result,
      ...(body.contents?.highlights && { highlights }),
    }));
    send(200, { requestId: `request-${exa.requests.length}`, results: found });
  }
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");

  const exa = {
    apiKey,
    baseUrl: `http://127.0.0.1:${server.address().port}`,
    results,
    status: 200,
    silent: false,
    requests: [],
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return exa;
}
