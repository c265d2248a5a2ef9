import { readFileSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { NO_DEFINITIONS } from "../../src/definitions/definitions.js";
import { parseDefinitions, readDefinitions } from "../../src/definitions/parse.js";
import { fileSchema } from "../../src/definitions/schema.js";

const FILE = `calendar: { yearStarts: 2, weekStarts: Sunday }
rules:
  - |
    A "logo" is
    an account.
collections:
  accounts:
    defaults:
      real: { filter: &real { isTest: { $ne: true }, since: { $gte: 2020-01-01 } } }
    segments:
      large: { filter: { <<: *real, seats: { $gte: 100 } } }
    fields:
      status: { values: { 01: trial, 2: no, true: 3 } }
      parentId: { references: accounts, as: parent }
  billing.invoices:
    defaults:
    fields:
      tenantId: { references: { collection: accounts, field: code }, inherit: true }
metrics:
  revenue: { collection: billing.invoices, value: { $sum: $total }, time: issuedAt, format: USD }
`;

async function saved(content) {
  const folder = await mkdtemp(join(tmpdir(), "mango-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  writeFileSync(join(folder, "team.yml"), content);
  return join(folder, "team.yml");
}

it("reads codes, days and labels as they are written", () => {
  const { calendar, rules, collections, metrics } = parseDefinitions(FILE);
  expect(calendar).toEqual({ yearStarts: 2, weekStarts: 7 });
  expect(rules).toEqual(['A "logo" is\nan account.']);
  const { segments, fields } = collections.get("accounts");
  expect(segments[0].filter).toEqual({
    isTest: { $ne: true },
    since: { $gte: "2020-01-01" },
    seats: { $gte: 100 },
  });
  expect(Object.fromEntries(fields.get("status").values)).toEqual({ "01": "trial", 2: "no", true: "3" });
  expect(fields.get("parentId").reference).toEqual({
    collection: "accounts",
    field: "_id",
    as: "parent",
    inherit: false,
  });
  expect(collections.get("billing.invoices").fields.get("tenantId").reference).toMatchObject({
    field: "code",
    inherit: true,
  });
  expect(metrics.get("revenue")).toMatchObject({
    name: "revenue",
    synonyms: [],
    dimensions: [],
    time: "issuedAt",
  });
});

it("takes an empty file for no definitions", () => {
  expect(parseDefinitions("# Nothing yet\n")).toEqual(NO_DEFINITIONS);
});

it("reads a file with a BOM and CRLF like a clean one, and counts its lines the same", async () => {
  const windows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  expect(readDefinitions(await saved(windows(FILE)))).toEqual(parseDefinitions(FILE));
  const path = await saved(windows(FILE.replace("inherit", "inherits")));
  expect(() => readDefinitions(path)).toThrow(/team.yml, line 18: .*Did you mean "inherit"/);
});

it("refuses a file that is too large, is not UTF-8 or is not there", async () => {
  const paths = await Promise.all(
    [`# ${"x".repeat(2 ** 21)}`, Buffer.from("rules: [café]", "latin1"), Buffer.from(FILE, "utf16le")].map(
      saved,
    ),
  );
  expect(() => readDefinitions(paths[0])).toThrow("limit of 2 MB");
  expect(() => readDefinitions(paths[1])).toThrow("not UTF-8");
  expect(() => readDefinitions(paths[2])).toThrow("not UTF-8");
  expect(() => readDefinitions(`${paths[0]}.gone`)).toThrow(/Cannot read.*no such file/);
});

const inA = (...lines) => `collections:\n  a:\n${lines.map((line) => `    ${line}\n`).join("")}`;
const metric = (...lines) => `metrics:\n  m:\n${lines.map((line) => `    ${line}\n`).join("")}`;

it.each([
  ["rules: []\nmetric: {}", 2, 'Did you mean "metrics"?'],
  [inA("defaults:", "  d:", "    filtre: { x: 1 }"), 5, 'Did you mean "filter"?'],
  [inA("fields:", "  x: { references: { colection: b } }"), 4, 'Did you mean "collection"?'],
  [inA("fields:", "  x: { stored: unix_second }"), 4, 'Did you mean "unix_seconds"?'],
  [inA("fields:", "  x: { format: usd }"), 4, 'Did you mean "USD"?'],
  [inA("fields:", "  x: { inherit: true }"), 4, "inherit needs references"],
  [inA("fields:", "  x: { values: { 1: open, 2: Open } }"), 4, "used twice"],
  [inA("fields:", "  x: { references: b, as: y }", "  z: { references: c, as: y }"), 5, "Two references"],
  [
    inA("fields:", "  x: { expression: $y.z }", "  y: { expression: { $add: [$x, 1] } }"),
    5,
    "ring of computed fields: a.x → a.y → a.x",
  ],
  [
    inA("fields:", "  parent: { references: a }", "  size: { rollup: { from: a, value: { $sum: $size } } }"),
    5,
    "ring of computed fields: a.size → a.size",
  ],
  [
    inA("fields:", "  x: { references: b, inherit: true }") +
      "  b:\n    fields: { y: { references: a, inherit: true } }",
    6,
    "a → b → a",
  ],
  [inA("segments:", "  s: { filter: { $segment: s } }"), 4, "ring of segments"],
  [
    inA("segments:", "  large: { filter: {} }", "  s: { filter: { $segment: larg } }"),
    5,
    'Did you mean "large"?',
  ],
  [
    inA("segments:", "  s:", "    filter:", "      $or:", "        - x: 1", "        - $where: sleep(1)"),
    8,
    "$where is not allowed",
  ],
  [inA("fields:", "  x: { expression: { $function: {} } }"), 4, "$function is not allowed"],
  [inA("segments:", "  s: { filter: { x: { $exist: true } } }"), 4, 'Did you mean "$exists"?'],
  [inA("segments:", "  s: { filter: { x: { $gte:100 } } }"), 4, "space after the colon"],
  [inA("segments:", "  s: { description: big, old, filter: {} }"), 4, "comma in quotes"],
  [inA("segments:", "  s: { filter: { x: 9007199254740993 } }"), 4, "$numberLong"],
  [
    inA("defaults: { d: { filter: {} } }") + "  b:\n    defaults: { d: { filter: {} } }",
    5,
    'also has a default named "d"',
  ],
  [inA("description: x") + "  a:\n    description: y", 4, "used twice, first on line 2"],
  [metric("collection: a"), 2, "Needs one of value, distinct"],
  [metric("collection: a", "value: { $sum: 1 }", "distinct: x"), 5, "Keep one"],
  [metric("collection: a", "value: { $summ: $x }"), 4, 'Did you mean "$sum"?'],
  [metric("collection: a", "value: { $sum: total }"), 4, "Write $total"],
  [metric("collection: a", "distinct: $x"), 4, "no $"],
  [metric("collection: a", "distinct: x", "time: t", "active: [s, e]"), 6, "both time and active"],
  [metric("ratio: [m, m]"), 3, "ring of metrics"],
  [metric("ratio: [order, m]") + "  orders: { collection: a, distinct: x }", 3, 'Did you mean "orders"?'],
  [inA("segments:", "  s: { filter: { state: “paid” } }"), 4, "Curly quotes"],
  ["collections:\n  \u00A0a: {}", 2, "no-break space"],
  ["```yaml\nrules: []\n```", 1, "Markdown fence"],
  ["calendar:\n  yearStarts: 13", 2, "from 1 for January"],
  ["rules:\n  - Note: this has a colon", 2, "in quotes"],
  ["collections:\n\ta: {}", 2, "Indent with spaces"],
  ["collections: &a\n  b: *a", 2, "contains itself"],
  ["rules: []\n---\nrules: []", 2, "second document"],
])("names the line and the fix of mistake %#", (text, line, fix) => {
  expect(() => parseDefinitions(text)).toThrow(`mango.yml, line ${line}: `);
  expect(() => parseDefinitions(text)).toThrow(fix);
});

it("refuses definitions that would double with each step when written out", () => {
  const fields = Array.from(
    { length: 40 },
    (_, at) => `  f${at + 1}: { expression: { $add: [$f${at}, $f${at}] } }`,
  );
  expect(() => parseDefinitions(inA("fields:", ...fields))).toThrow("more than 300 computed fields");
});

const METRICS = `collections:
  invoices: { fields: { buyer: { references: accounts }, seller: { references: accounts } } }
metrics:
  revenue: { collection: invoices, value: { $sum: $total }, time: at }
  seats: { collection: plans, value: { $sum: $seats }, active: [from, until] }
  open: { collection: tickets, value: { $sum: 1 } }
  flow: { funnel: { of: accounts, steps: [revenue, again] } }
  again: { metric: revenue, filter: { isRepeat: true } }
`;

it.each([
  ["{ formula: m / revenue }", "A ring of metrics: m → m"],
  ["{ formula: revenu / 2 }", 'Did you mean "revenue"?'],
  ["{ formula: flow.agian / flow.revenue }", 'flow has no part "agian". Did you mean "again"?'],
  ["{ formula: revenue.target }", "It has no parts"],
  ["{ formula: (revenue }", "A formula has only"],
  ['{ formula: "process.exit(1)" }', "A formula has only"],
  ["{ formula: revenue ** 2 }", "A formula has only"],
  ["{ formula: 1 / 2 }", "names no metric"],
  ["{ formula: revenue, filter: { a: 1 } }", "takes no filter"],
  ["{ metric: revenue, at: start }", "revenue counts what happens in a period"],
  ["{ metric: open, offset: 1 year }", "open is a figure for now"],
  ["{ metric: open, target: { metric: revenue, per: month } }", "so it takes no target"],
  ["{ metric: revenue, offset: a while }", "Must be a length of time"],
  ["{ metric: revenue, window: 3 hours }", "Must be a length such as 28 days"],
  ["{ metric: revenue, filter: { a: { $gtee: 1 } } }", 'Did you mean "$gte"?'],
  ["{ collection: c, value: { $sum: 1 }, time: at, window: year }", "as in { metric: m, window: year }"],
  ["{ collection: c, value: { $percentile: {} } }", "Write percentile:"],
  ["{ collection: c, percentile: { of: a, p: 101 } }", "from 0 to 100"],
  ["{ collection: c, value: { $sum: 1 }, time: at, snapshot: at }", "Has both time and snapshot"],
  ["{ metric: revenue, target: { metric: seats, per: month } }", "seats must be a $sum with a time"],
  ["{ funnel: { of: accounts, steps: [revenue, seats] } }", "seats must be a metric of events"],
  ["{ funnel: { of: acounts, steps: [revenue, again] } }", 'Did you mean "accounts"?'],
  ["{ movements: { of: accounts, metric: revenue } }", "must be a $sum with active"],
  ["{ movements: { of: accounts, metric: seats } }", 'does not refer to "accounts"'],
])("names the line and the cause of the mistake in %s", (metric, cause) => {
  expect(() => parseDefinitions(`${METRICS}  m: ${metric}`)).toThrow("mango.yml, line 9");
  expect(() => parseDefinitions(`${METRICS}  m: ${metric}`)).toThrow(cause);
});

it("ships the JSON Schema that the parser follows", () => {
  const shipped = JSON.parse(readFileSync(new URL("../../mango.schema.json", import.meta.url), "utf8"));
  expect(shipped).toEqual(
    z.toJSONSchema(fileSchema, { io: "input", target: "draft-7", unrepresentable: "any" }),
  );
});
