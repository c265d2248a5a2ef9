import { describe, expect, it } from "vitest";
import { drawPages } from "../../adapters/discord/draw.js";
import { csvFiles } from "../../src/chat/answering/files.js";
import { replyOf } from "../../src/chat/port/reply.js";
import { readableParts } from "../../src/render/parts/parts.js";
import { hasChart, plotOf } from "../../src/render/plot/plan.js";
import { amountText } from "../../src/render/table/number.js";
import { readableRows } from "../../src/render/table/readable.js";
import { linkTo } from "../../src/results/link.js";
import { funnelTable, movementsTable, retentionTable } from "./parts-support.js";
import { FIGURE, KEY, tableFrom, TOTAL } from "./support.js";

const csvOf = (table) =>
  csvFiles(replyOf({ tables: [table] }))[0]
    .content.toString()
    .trim()
    .split("\r\n");

describe("a funnel", () => {
  it("gives each step's count and both shares, and names those still open", () => {
    const { rows, about } = readableParts(funnelTable(1));
    expect(rows).toEqual([
      ["Signups", "200", "100%", "—"],
      ["Reports", "120", "60%", "60%"],
      ["Paid", "30", "15%", "25%"],
    ]);
    expect(about).toContain("Still open: 7.");
  });

  it("has a line for each period of a series", () => {
    expect(readableParts(funnelTable(2)).rows).toEqual([
      ["2024-01", "200", "120 (60%)", "30 (15%, 25%)", "0"],
      ["2024-02*", "201", "119 (59.2%)", "30 (14.9%, 25.2%)", "7"],
    ]);
  });

  it("has a line for each step in its CSV", () => {
    expect(csvOf(funnelTable(2)).slice(0, 5)).toEqual([
      "period,step,count,share_of_entrants,share_of_step_before",
      "2024-01-01,a,200,1,",
      "2024-01-01,b,120,0.6,0.6",
      "2024-01-01,c,30,0.15,0.25",
      "2024-01-01,open,0,,",
    ]);
  });

  it("has no chart when nobody entered", () => {
    expect(hasChart(funnelTable(1, { scale: 0, isEmpty: true }))).toBe(false);
    expect(plotOf(funnelTable(1, { scale: 0 }), undefined)).toEqual({
      obstacle: "no step counts anyone yet",
    });
  });
});

describe("a retention", () => {
  it("is a triangle with its unfinished cells marked", () => {
    expect(readableParts(retentionTable(3)).rows).toEqual([
      ["2024-01", "100", "100%", "50%", "33.3%*"],
      ["2024-02", "101", "100%", "50%*", ""],
      ["2024-03*", "102", "100%*", "", ""],
    ]);
  });

  it("has a line in its CSV for each cell that has begun", () => {
    expect(csvOf(retentionTable(2))).toEqual([
      "period,size,months_later,retained,unfinished",
      "2024-01-01,100,0,1,false",
      "2024-01-01,100,1,0.5,true",
      "2024-02-01,101,0,1,true",
    ]);
  });

  it("has every cohort and every unit in its heat map", () => {
    const { places, series } = plotOf(retentionTable(40), undefined);
    expect([places.length, series.length - 1]).toEqual([40, 40]);
  });
});

it("keeps every movement, and the newest periods, where there is little room", () => {
  const [{ content }] = drawPages(replyOf({ tables: [movementsTable(36)] }), "turn");
  expect(content).toMatch(
    /2026-12\*\n-[^]*Opening.*\$46,250.00\n[^]*Closing.*\$47,000.00\nNet retention.*\nGross retention/,
  );
  expect(content).toContain("Showing the newest 6 of 36 columns.");
});

it.each([
  [funnelTable, 1, "funnel"],
  [funnelTable, 12, "bar"],
  [funnelTable, 36, "line"],
  [movementsTable, 1, "waterfall"],
  [movementsTable, 36, "stacked"],
  [retentionTable, 1, "heat"],
])("draws %o of %i periods as a %s", (make, months, kind) => {
  expect(plotOf(make(months), undefined).kind).toBe(kind);
});

it("says how far each group is ahead of or behind what was expected", () => {
  const row = (region, m, expected) => ({
    region,
    m,
    "m.target": 100,
    "m.expected": expected,
    "m.attainment": m / 100,
  });
  const money = { ...TOTAL, format: "USD" };
  const kinds = {
    region: KEY,
    m: money,
    "m.target": money,
    "m.expected": money,
    "m.attainment": { ...FIGURE, format: "percent" },
  };
  const table = tableFrom([row("EU", 60, 50), row("US", 20, 50), row("Asia", 5, null)], kinds, {
    display: { kind: "target", metric: "m" },
  });
  const { columns, rows } = readableRows(table);
  expect(columns).toEqual(["region", "m", "Expected by now", "Target", "Attainment", "Pace"]);
  expect(rows.map((cells) => cells.at(-1))).toEqual(["ahead by $10.00", "behind by $30.00", "—"]);
});

it("writes each amount in its own row's currency", () => {
  const rows = ["usd", "JPY", null].map((currency) => ({ currency, n: 1200 }));
  const table = tableFrom(rows, { currency: KEY, n: { ...TOTAL, format: "EUR", currencyIn: "currency" } });
  expect(readableRows(table).rows.map(([, amount]) => amount)).toEqual(["$1,200.00", "¥1,200", "1,200"]);
});

it.each([
  [125, "minutes", "2 h 5 min"],
  [120, "minutes", "2 h"],
  [1.5, "minutes", "1 min 30 s"],
  [3599.9, "seconds", "1 h"],
  [59.97, "seconds", "1 min"],
  [0.25, "seconds", "0.25 s"],
  [-26, "hours", "-1 d 2 h"],
  ["1200.5", "days", "1,200 d 12 h"],
  [0, "hours", "0 h"],
])("writes %j %s as %j", (value, format, text) => {
  expect(amountText(value, format)).toBe(text);
});

it.each([
  [{ a: { b: "x?y#z)" } }, "https://crm.example/x%3Fy%23z%29"],
  [{ a: { b: ".." } }, null],
  [{ a: {} }, null],
])("links %j to %j", (document, link) => {
  expect(linkTo("https://crm.example/{a.b}", document)).toBe(link);
});
