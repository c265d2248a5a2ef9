import { ObjectId } from "mongodb";
import { describe, expect, it } from "vitest";
import { drawPages, showsWholeTable } from "../../adapters/discord/draw.js";
import { actionOf } from "../../adapters/shared/draw-buttons.js";
import { drawReply as drawSlack, STYLES } from "../../adapters/slack/draw.js";
import { drawReply as drawTerminal } from "../../adapters/terminal/draw.js";
import { abridge } from "../../src/chat/answering/files.js";
import { queriesOf, replyOf } from "../../src/chat/port/reply.js";
import { linkTo } from "../../src/results/link.js";
import { renderDiscord } from "../support/discord-markdown.js";
import { renderSlack } from "../support/slack-blocks.js";
import { KEY, rowsOf, tableFrom, TOTAL } from "./support.js";

const asSent = (page) => renderSlack(JSON.parse(JSON.stringify(page)));
const onSlack = (reply, style = "newest") =>
  drawSlack(reply, { purpose: "turn", style, names: new Map() }).map(asSent);
const onDiscord = (reply) => drawPages(reply, "turn").map(({ content }) => renderDiscord(content));
const inTerminal = (reply) => [{ text: drawTerminal(reply, { width: 100, colour: false }) }];
const linesOf = (pages) => pages.flatMap(({ text }) => text.split("\n")).filter(Boolean);

function report(queryLines: number, rest = {}) {
  const query = `db.orders.aggregate([\n${"      { $match: { a: 1 } },\n".repeat(queryLines)}])`;
  const shared = { query, dates: ["Last month is 1 to 30 November"], basis: ["Without test accounts."] };
  const tables = rowsOf(6, (n) =>
    tableFrom([{ n: 1000 * n }], { n: TOTAL }, { ...shared, show: { title: `Figure ${n}` } }),
  );
  return replyOf({ text: "A good month.", tables, actions: [{ kind: "query" }, { kind: "up" }], ...rest });
}

describe.each([
  ["Slack", onSlack],
  ["Discord", onDiscord],
  ["the terminal", inTerminal],
])("on %s", (_, draw) => {
  it.each([1, 55, 500])("six figures with queries of %i lines are one short message", (length) => {
    const pages = draw(report(length, { verified: { by: [], on: "2026-12-01" } }));
    expect(pages).toHaveLength(1);
    expect(linesOf(pages)).toEqual([
      "A good month.",
      ...rowsOf(6, (n) => `Figure ${n}: ${n && `${n},000`}`),
      "Last month is 1 to 30 November.",
      "Without test accounts. · ✓ Verified on 2026-12-01",
    ]);
  });

  it("says which figures a default or a warning is about", () => {
    const figure = (title, rest) => tableFrom([{ n: 1 }], {}, { show: { title }, ...rest });
    const tables = [
      figure("Real", { basis: ["Without tests."] }),
      tableFrom([{ mrr: 1 }], {}, { basis: ["MRR: what recurs."] }),
      figure("All", { warnings: [{ forReader: "Some are counted twice." }] }),
    ];
    expect(linesOf(draw(replyOf({ tables, actions: [{ kind: "query" }] }))).slice(3)).toEqual([
      "MRR: what recurs. For Real: Without tests.",
      "⚠️ For All: Some are counted twice.",
    ]);
  });

  it("reads one record downwards", () => {
    const tables = [tableFrom([{ _id: 70123, name: "Ann", seats: 12000 }])];
    expect(linesOf(draw(replyOf({ tables }))).slice(0, 3)).toEqual([
      "id: 70123",
      "name: Ann",
      "seats: 12,000",
    ]);
  });

  it("pivots month by plan, also past the rows that are usually stored", () => {
    const rows = rowsOf(120, (n) => ({ month: `m${n % 12}`, plan: `p${Math.floor(n / 12)}`, n }));
    const reply = abridge(replyOf({ tables: [tableFrom(rows, { month: KEY, plan: KEY, n: TOTAL })] }));
    const lines = linesOf(draw(reply));
    expect(lines.find((line) => line.startsWith("m11")).match(/\b\d+/g)).toEqual(
      rowsOf(10, (n) => `${n * 12 + 11}`),
    );
    expect(lines).toContain("n by month and plan.");
  });

  it("shows the newest rows of a long series, also from what is stored", () => {
    const rows = rowsOf(400, (n) => ({ day: new Date(Date.UTC(2025, 0, n + 1)), n }));
    const reply = abridge(
      replyOf({ tables: [tableFrom(rows, { day: { ...KEY, grain: "day" }, n: TOTAL })] }),
    );
    expect(linesOf(draw(reply)).join("\n")).toMatch(/2026-02-04\D+399\nShowing the newest \d\d of 400 rows/);
  });

  it.each([
    [2, 3, "Total"],
    [2, 9, "Overall"],
    [90, 4095, "Total|Overall"],
  ])("ends %i groups with their total of %i", (length, n, name) => {
    const rows = rowsOf(length, (at) => ({ plan: `${"long name ".repeat(7)}${at}`, n: at + 1 }));
    const tables = [tableFrom(rows, { plan: KEY, n: TOTAL }, { total: { n } })];
    expect(linesOf(draw(replyOf({ tables })))).toContainEqual(
      expect.stringMatching(`^(${name})\\W+${n.toLocaleString("en-US")}$`),
    );
  });

  it.each([
    ["Last week", "wait", { heading: "Slow reply", format: "minutes" }, "Last week · Slow reply: 2 h 5 min"],
    ["Slow reply last week", "wait", { heading: "Slow reply" }, "Slow reply last week: 125"],
    ["Typical wait", "medianMinutes", {}, "Typical wait: 125 minutes"],
  ])("keeps the name and unit of a lone figure under %j", (title, column, kind, line) => {
    const tables = [tableFrom([{ [column]: 125 }], { [column]: kind }, { show: { title } })];
    expect(linesOf(draw(replyOf({ tables })))[0]).toBe(line);
  });

  it("keeps a report of several tables in one message", () => {
    const table = (title) =>
      tableFrom(
        rowsOf(4, (n) => ({ plan: `p${n}`, n })),
        {},
        { show: { title } },
      );
    expect(draw(replyOf({ tables: ["A", "B", "C"].map(table) }))).toHaveLength(1);
  });

  it("links each label to its own page, and to nothing but a web page", () => {
    const urls = ["a/b c", "2"].map((_id) => linkTo("https://crm.example/{_id}", { _id }));
    const rows = ["Acme", "Acme", "Bad"].map((account) => ({ account, n: 1 }));
    const tables = [tableFrom(rows, { account: { ...KEY, links: [...urls, "javascript:go()"] } })];
    const [{ text, links = text.match(/\w+:\S+(?=\))/g) }] = draw(
      replyOf({ tables, actions: [{ kind: "query" }] }),
    );
    expect(links).toEqual(["https://crm.example/a%2Fb%20c", "https://crm.example/2"]);
  });

  it("says details with the query, and not in the footer", () => {
    const reply = replyOf({
      tables: [tableFrom([{ n: 1 }], {}, { details: ["Paid\nonly."] })],
      actions: [{ kind: "query" }],
    });
    expect(linesOf(draw(reply))).toEqual(["n: 1"]);
    expect(linesOf(draw({ ...reply, showQuery: "inline" }))).toContain("// Paid only.");
  });

  it("keeps the queries open when told to", () => {
    expect(linesOf(draw(report(1, { showQuery: "inline" })))).toContain("// Figure 5");
  });
});

describe("Slack", () => {
  it("folds the queries, and has a button for those too long to fold", () => {
    const [[short], [long]] = [onSlack(report(55)), onSlack(report(500))];
    expect(short.folded.match(/\$match/g)).toHaveLength(330);
    expect(short.buttons.map(({ label }) => label)).toEqual(["👍"]);
    expect(long.buttons.map(({ label }) => label)).toEqual(["Show query", "👍"]);
  });

  it("falls back to ever older blocks, and loses nothing", () => {
    const reply = replyOf({ tables: [tableFrom([{ a: "x" }, { a: "y" }])], actions: [{ kind: "up" }] });
    const drawn = STYLES.map((style) => drawSlack(reply, { purpose: "turn", style, names: new Map() })[0]);
    expect(drawn.map(({ blocks }) => blocks.map(({ type }) => type).join())).toEqual([
      "table,container,actions",
      "table,rich_text,actions",
      "rich_text,rich_text,actions",
      "",
    ]);
    for (const { text, folded } of drawn.map(asSent)) expect(text + folded).toMatch(/x\ny[^]*db\.orders/);
  });
});

describe("Discord", () => {
  it("drops ids first, and names what it drops", () => {
    const long = "a fairly long text";
    const table = tableFrom(
      rowsOf(2, (n) => ({
        _id: new ObjectId(),
        a: long,
        owner: new ObjectId(),
        b: long,
        c: long,
        d: long,
        n,
      })),
    );
    const lines = linesOf(onDiscord(replyOf({ tables: [table] })));
    expect(lines[0].split(/ +/)).toEqual(["a", "b", "c", "d", "n"]);
    expect(lines).toContain("Columns left out: id, owner.");
    expect(showsWholeTable(table)).toBe(false);
  });

  it("gives back each button's action, and has none for a command that it would have to cut", () => {
    const actions = [
      { kind: "stop", turn: "t:1" },
      { kind: "csv" },
      { kind: "command", label: "Keep", command: "keep a:b" },
    ];
    const long = { kind: "command", label: "Long", command: "x".repeat(100) };
    const [{ components }] = drawPages(
      replyOf({ text: "Hi", actions: [...actions, actions[1], long] }),
      "turn",
    );
    expect(components[0].components.map(({ custom_id }) => actionOf(custom_id))).toEqual([
      ...actions.slice(0, 2),
      { ...actions[2], label: "" },
    ]);
    expect(actionOf("constructor:")).toBeUndefined();
  });
});

it("shows a query that holds a fence whole", () => {
  const query = 'db.a.find({ b: "\n```\n*c*" })';
  expect(inTerminal(queriesOf(replyOf({ tables: [tableFrom([], {}, { query })] })))[0].text).toBe(query);
});
