import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { MangoError } from "../../src/base/errors.js";
import { checkExa, WebSearch, webSearch } from "../../src/web/search.js";
import { startExa } from "../support/exa.js";
import { controlDeadline, run, serving, startSite, turnWith } from "./support.js";

const results = Array.from({ length: 30 }, (_, n) => ({
  url: `https://a.example/${n}`,
  title: `Page ${n}`,
  highlights: ["One.\n", "Two."],
}));
let exa;
beforeEach(async () => {
  exa = await startExa({ results });
  vi.stubEnv("EXA_BASE_URL", exa.baseUrl).stubEnv("EXA_API_KEY", exa.apiKey);
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await exa.close();
});
const search = (options, context) => run(new WebSearch(options), { query: "mango prices" }, context);

it("gives five results, with the settings that the environment has at first use", async () => {
  const result = await run(webSearch, { query: "mango prices" });
  expect(exa.requests).toMatchObject([{ query: "mango prices", numResults: 5 }]);
  expect(result.data.results).toHaveLength(5);
  expect(result.asText()).toContain("1. Page 0\nhttps://a.example/0\nOne. … Two.\n\n2. Page 1");
});

it("fits every result of a long list, however long its snippet", async () => {
  exa.results = results.map((result) => ({ ...result, highlights: ["word ".repeat(5000)] }));
  expect((await search({ numResults: 30 })).asText()).toContain("https://a.example/29");
});

it("lets the turn fetch what it returned, and names an untitled page by its host", async () => {
  exa.results = [{ url: "javascript:alert(1)" }, { url: "https://b.example/x" }];
  const turn = turnWith();
  const { data } = await search({}, { turn });
  expect(data.results).toEqual([{ title: "b.example", url: "https://b.example/x", snippet: "" }]);
  expect([...turn.urls]).toEqual(["https://b.example/x"]);
});

it("does not pass on a URL of the model's own making", async () => {
  const turn = turnWith("https://b.example/x");
  expect((await run(webSearch, { query: "https://b.example/x?rows=secret" }, { turn })).error).toContain(
    "Search with words",
  );
  expect(exa.requests).toEqual([]);
  expect((await run(webSearch, { query: "reviews of https://b.example/x" }, { turn })).success).toBe(true);
});

it("says when there are no results", async () => {
  exa.results = [];
  expect((await search()).asText()).toMatch(/^No results/);
});

it("says that the key is missing or wrong, without quoting it", async () => {
  expect((await search({ apiKey: "wrong" })).error).toBe(
    "Exa rejected the API key (HTTP 401): check EXA_API_KEY.",
  );
  vi.stubEnv("EXA_API_KEY", "");
  expect((await search()).error).toContain("set EXA_API_KEY");
});

it.each([
  [402, "out of credits"],
  [429, "rate limit"],
  [503, "HTTP 503"],
])("explains HTTP %i", async (status, reason) => {
  exa.status = status;
  expect((await search()).error).toContain(reason);
});

it("explains a server that is not Exa, or hangs up", async () => {
  const [other, rude] = [
    await startSite(serving("<p>Hello")),
    await startSite((response) => response.destroy()),
  ];
  expect((await search({ baseUrl: other.url })).error).toContain("check EXA_BASE_URL");
  expect((await search({ baseUrl: rude.url })).error).toContain("could not be reached");
});

it("gives up on a silent server", async () => {
  exa.silent = true;
  const expire = controlDeadline();
  const result = search();
  await expect.poll(() => exa.requests).toHaveLength(1);
  expire();
  expect((await result).error).toBe("The search timed out after 15 s.");
});

it("checks a key for the doctor", async () => {
  await checkExa({ apiKey: exa.apiKey, baseUrl: `${exa.baseUrl}/` });
  const failure = checkExa({ apiKey: "wrong", baseUrl: exa.baseUrl });
  await expect(failure).rejects.toBeInstanceOf(MangoError);
  await expect(failure).rejects.toThrow("rejected the API key");
});

it("refuses a number of results that Exa would", () => {
  expect(() => new WebSearch({ numResults: 0 })).toThrow("numResults");
});
