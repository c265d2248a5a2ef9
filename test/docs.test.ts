import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { parse } from "yaml";
import { isDocument } from "../src/base/documents.js";
import { accessSchema } from "../src/chat/access/access.js";
import { parseDefinitions } from "../src/definitions/parse.js";
import { readQuestion } from "../src/metrics/reading/read.js";
import { termsAbout, termsOf } from "../src/metrics/terms.js";
import { metricTools } from "../src/metrics/tools.js";
import { Database } from "../src/mongo/database.js";
import { mongoTools } from "../src/mongo/tools/tools.js";
import { checkDefinitions } from "../src/onboarding/check-definitions.js";
import { recordTools } from "../src/records/tool.js";
import { sampleExamples } from "../src/sample/examples.js";
import { ensureSample } from "../src/sample/shop.js";
import { ToolRegistry } from "../src/tools/registry.js";
import { freshDb } from "./support/mongo.js";

const ROOT = join(import.meta.dirname, "..");
const now = new Date("2031-12-17T09:30:00Z");
const turn: any = { id: "docs", now, hide: { me: { email: "ann@example.com", country: "France" } } };

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, inside]) => inside);
const blocksOf = (page, language) => found(read(page), new RegExp(`\`\`\`${language}\n([^\`]*)\`\`\``, "g"));
const proseOf = (page) => read(page).replaceAll(/```[^`]*```/g, "");

const DOCS = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...DOCS.map((name) => `docs/${name}`)];

/** The questions that need no model: `> ` lines of one block are a thread, and any other stands alone. */
function threadsOf(page) {
  const alone = [
    ...found(proseOf(page), /\b_"([^"]+)"_/g),
    ...found(read(page), /(?:mango ask |\.ask\()"([^"]+)"/g),
    ...found(read(page), /`@mango ([^`]+\?)`/g),
    ...found(read(page), /^\/mango (?:schedule|watch) .*(?:am|hourly) (.+?)(?: if .*)?$/gm).flatMap((asked) =>
      asked.split("; "),
    ),
  ];
  const threads = blocksOf(page, "text").map((block) => found(block, /^> (.+)$/gm));
  return [...alone.map((question) => [question]), ...threads.filter((thread) => thread.length > 0)];
}

/** Those that are quoted without italics are the model's. */
const modelQuestionsOf = (page) => found(proseOf(page).replaceAll(/_"[^"]+"_/g, ""), /"([^"`|\n]+\?)"/g);

function merged(base, added) {
  if (!isDocument(base) || !isDocument(added)) return added;
  const changed = Object.entries(added).map(([key, value]) => [key, merged(base[key], value)]);
  return { ...base, ...Object.fromEntries(changed) };
}

let shop;
let sampled;
const mangos = new Map();
beforeAll(async () => {
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
  shop = await freshDb();
  await ensureSample(shop, now);
  sampled = new Database(shop);
});
afterAll(() => void vi.useRealTimers());

/** Mango over the sample's definitions, with the pages' examples added. */
function mangoFor(...pages) {
  const files = [read("examples/mango.yml"), ...pages.flatMap((page) => blocksOf(page, "yaml"))];
  const key = files.join();
  if (!mangos.has(key)) {
    const definitions = parseDefinitions(JSON.stringify(files.map((file) => parse(file)).reduce(merged)));
    const database = new Database(shop, { definitions, earlier: sampled });
    const ofMetrics = metricTools(database);
    const all = [...mongoTools(database), ...ofMetrics, ...recordTools(database, ofMetrics)];
    mangos.set(key, { database, tools: new ToolRegistry().addMany(all) });
  }
  return mangos.get(key);
}

async function callsFor(page, question, earlier?) {
  const verified = sampleExamples("UTC").find(
    (each) => each.question.toLowerCase() === question.toLowerCase(),
  );
  if (verified) return [{ tool: "run_mql", input: verified.request }];
  return (await readQuestion(question, { database: mangoFor(page).database, turn, earlier })).calls;
}

async function dataOf(page, { tool, input }) {
  const { database, tools } = mangoFor(page);
  if (tool === "describe_definitions") {
    const terms = await termsOf(database, turn.hide);
    return { rows: input.term ? termsAbout(input.term, terms) : terms };
  }
  const { data, error } = await tools.execute(tool, input, { turn });
  expect(error).toBeUndefined();
  return data;
}

describe.each(PAGES)("%s", (page) => {
  it("links to files and headings that exist", () => {
    const links = found(read(page), /(?:\]\(|src=")(?!https?:)([^)"]+)/g);
    expect(links.filter((link) => !leadsSomewhere(page, link))).toEqual([]);
  });

  it.each(threadsOf(page).map((thread) => [thread]))("answers %j with no model", async (thread) => {
    let calls = [];
    for (const question of thread) {
      calls = await callsFor(page, question, calls[0]);
      expect(calls).toBeDefined();
      for (const call of calls) {
        const data = await dataOf(page, call);
        const figures = data.rows ?? data.drivers ?? data.matches ?? data.scorecard ?? data.unusual;
        expect(data.doubts ?? data.about?.warnings ?? []).toEqual([]);
        expect(figures.length).toBeGreaterThan(0);
      }
    }
  });

  it.each(modelQuestionsOf(page))("leaves %j to the model", async (question) => {
    expect(await callsFor(page, question)).toBeUndefined();
  });

  it.each(blocksOf(page, "json").filter((block) => /"(?:channels|groups)"/.test(block)))(
    "has a policy that Mango takes",
    (block) => expect(accessSchema.safeParse(JSON.parse(block)).error).toBeUndefined(),
  );
});

function leadsSomewhere(page, link) {
  const [file, anchor] = link.split("#");
  const path = file ? join(dirname(page), file) : page;
  if (!existsSync(join(ROOT, path))) return false;
  const slugOf = ({ text }: any) =>
    text
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  return (
    !anchor || marked.lexer(read(path)).some((token) => token.type === "heading" && slugOf(token) === anchor)
  );
}

it("has definitions that stand on each page alone, and pass mango check", async () => {
  for (const page of PAGES) expect(() => mangoFor(page)).not.toThrow();
  expect((await checkDefinitions(mangoFor(...PAGES).database)).findings).toEqual([]);
});

it("has the pages that Mango's messages name", () => {
  const sources = ["src", "bin", "adapters", "examples"].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    ),
  );
  const named = sources.flatMap(({ parentPath, name }) =>
    found(readFileSync(join(parentPath, name), "utf8"), /\bdocs\/([\w-]+\.md)/g),
  );
  expect(DOCS).toEqual(expect.arrayContaining([...new Set(named)]));
});

it("has recipes whose figures agree with plain arithmetic", async () => {
  const [from, to] = [new Date("2031-11-01"), new Date("2031-12-01")];
  const all = (name) => shop.collection(name).find().toArray();
  const [orders, expenses, rates, terms] = await Promise.all(
    ["orders", "expenses", "rates", "subscriptions"].map(all),
  );
  const sum = (rows, of) => rows.reduce((total, row) => total + Number(of(row)), 0);
  const within = (rows, field, start = from) => rows.filter((row) => row[field] >= start && row[field] < to);
  const inForce = (at) => terms.filter(({ startsAt, endsAt }) => startsAt < at && endsAt >= at);
  const MRR = (rows) => sum(rows, ({ monthlyFee }) => monthlyFee);

  const kept = orders.filter(({ status }) => status !== "cancelled");
  const revenue = sum(within(kept, "placedAt"), ({ total }) => total);
  const rateOf = (code) => rates.find(({ currency, month }) => currency === code && +month === +from).usd;
  const costs = sum(within(expenses, "paidAt"), ({ amount, currency }) => amount * rateOf(currency));
  const buyers = (days) =>
    new Set(within(kept, "placedAt", new Date(+to - days * 86_400_000)).map((each) => `${each.customerId}`))
      .size;
  const aYearAgo = inForce(new Date("2030-12-01"));
  const stayed = inForce(to).filter((term) => aYearAgo.some((old) => old.customerId.equals(term.customerId)));

  const ask = async (input) =>
    (await dataOf("docs/cookbook.md", { tool: "query_metrics", input: { ...input, period: "2031-11" } }))
      .rows[0];
  expect(await ask({ metrics: ["gross_margin", "churn_rate", "NRR", "stickiness"] })).toMatchObject({
    gross_margin: expect.closeTo(1 - costs / revenue, 6),
    churn_rate: expect.closeTo(
      sum(within(terms, "endsAt"), ({ renews }) => !renews) / inForce(from).length,
      6,
    ),
    NRR: expect.closeTo(MRR(stayed) / MRR(aYearAgo), 6),
    stickiness: expect.closeTo(buyers(1) / buyers(28), 6),
  });
  expect(await ask({ metrics: ["MRR"], filter: { $segment: "mine" } })).toEqual({
    MRR: MRR(inForce(to).filter(({ manager }) => manager === "ann@example.com")),
  });
});
