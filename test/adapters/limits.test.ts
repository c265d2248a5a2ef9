import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { drawPages, quietly } from "../../adapters/discord/draw.js";
import { drawReply as drawSlack, type Style } from "../../adapters/slack/draw.js";
import { type Reply, replyOf } from "../../src/chat/port/reply.js";
import { renderDiscord } from "../support/discord-markdown.js";
import { renderSlack } from "../support/slack-blocks.js";
import type { Rendered } from "./chat-server.js";
import { tableOf } from "./harness.js";

const SOURCE = "https://source.example/page";
const FRAGMENTS = [
  ..."` ``` * ** _ __ ~~ || \\ [ ] ( ) < > & # - -# : // 1. | word 東京 👩‍👩‍👧 e\u0301\u0301 \u200B \u202E \0".split(
    " ",
  ),
  ..."<!channel> @everyone <@1000000000000000020> https://evil.example/x https: www.evil.example".split(" "),
  "[label](https://evil.example/y)",
  "![](https://evil.example/z)",
  SOURCE,
  " ",
  "\n",
  "\n\n",
  "\n| a | b |\n|-|-|\n",
];

const short = fc.string({ unit: fc.constantFrom(...FRAGMENTS), maxLength: 12 });
const repeated = (times: number) =>
  fc.tuple(short, fc.nat(times)).map(([text, count]) => text.repeat(count).slice(0, 6000).toWellFormed());
const text = fc.oneof({ weight: 5, arbitrary: short }, repeated(500));
const cell = fc.oneof(
  { weight: 8, arbitrary: short },
  repeated(200),
  fc.double(),
  fc.constantFrom(null, true, ""),
);

// A few cells dealt over the grid: generating thousands would take longer than drawing them.
const table = fc
  .record({
    width: fc.oneof(fc.nat(3), fc.nat(45)),
    height: fc.oneof(fc.nat(2), fc.nat(100)),
    cells: fc.array(cell, { minLength: 1, maxLength: 7 }),
    heading: text,
    rest: fc.record({
      title: text,
      query: text,
      truncated: fc.boolean(),
      basis: fc.array(text, { maxLength: 2 }),
      warnings: fc.array(text, { maxLength: 2 }),
      notes: fc.array(text, { maxLength: 2 }),
    }),
  })
  .map(({ width, height, cells, heading, rest }) => {
    const columns = Array.from({ length: width }, () => heading);
    const rows = Array.from({ length: height }, (_, y) =>
      columns.map((_, x) => cells[(x + y) % cells.length]),
    );
    return tableOf(columns, rows, rest);
  });

const replies: fc.Arbitrary<Reply> = fc.record({
  status: fc.constantFrom("working", "answered", "failed"),
  text: fc.array(text, { maxLength: 4 }).map((parts) => parts.join("")),
  steps: fc.array(fc.record({ label: text, state: fc.constantFrom("running", "done", "failed") })),
  tables: fc.array(table, { maxLength: 2 }),
  notices: fc.array(text, { maxLength: 2 }),
  sources: fc.array(fc.record({ title: text, url: fc.constantFrom(SOURCE, "javascript:alert(1)") }), {
    maxLength: 3,
  }),
  actions: fc.array(fc.record({ kind: fc.constantFrom("command", "query"), label: text, command: text }), {
    maxLength: 30,
  }),
  verified: fc.option(fc.record({ by: fc.array(short), on: text }), { nil: undefined }),
});

type Purpose = "turn" | "command";

function onSlack(style: Style) {
  return (reply: Reply, purpose: Purpose): Rendered[] =>
    drawSlack(reply, { purpose, style, names: new Map() }).map((page) => {
      const rendered = renderSlack(JSON.parse(JSON.stringify(page)));
      if ("error" in rendered) throw new Error(`${rendered.error}: ${rendered.why}`);
      return rendered;
    });
}

function onDiscord(reply: Reply, purpose: Purpose): Rendered[] {
  return drawPages(reply, purpose).map(({ content: page }) => {
    // The publisher's mark takes 32 more.
    if (page.trim() === "" || page.length + 32 > 2000) throw new Error(`${page.length} characters`);
    return renderDiscord(page, quietly(page).allowed_mentions);
  });
}

describe.each([
  ["Slack's blocks", onSlack("newest")],
  ["Slack's oldest blocks", onSlack("oldest")],
  ["Slack's plain text", onSlack("plain")],
  ["Discord", onDiscord],
])("%s", (_, draw) => {
  it("holds any reply within the limits, with no ping and no link but a source", () => {
    fc.assert(
      fc.property(replies, fc.constantFrom<Purpose>("turn", "command"), (reply, purpose) => {
        const pages = draw(reply, purpose);
        expect(pages.length).toBeGreaterThan(0);
        expect(pages.length).toBeLessThanOrEqual(
          reply.status === "working" ? 1 : purpose === "command" ? 6 : Infinity,
        );
        expect(pages.flatMap(({ pings }) => pings)).toEqual([]);
        expect(pages.flatMap(({ links }) => links).filter((url) => url !== SOURCE)).toEqual([]);
      }),
      { seed: 4, numRuns: 50 },
    );
  });

  it("shows a stored value as it is stored", () => {
    // Backticks, addresses and invisible characters are changed on purpose.
    const unit = fc.constantFrom(...FRAGMENTS.filter((each) => !/`|\/\/|www|\n|[\p{Cc}\p{Cf}]/u.test(each)));
    fc.assert(
      fc.property(fc.string({ unit, minLength: 1 }), (value) => {
        const [page] = draw(replyOf({ tables: [tableOf(["value"], [[value]])] }), "turn");
        expect(page.text.trim()).toBe(`value: ${value}`.trim());
      }),
      { seed: 4, numRuns: 200 },
    );
  });

  it("loses no word of a long answer", () => {
    const separators = fc.array(fc.constantFrom(" ", " ", " ", "\n", "\n\n", "\n- ", "\n\n```\n", "\n\n# "), {
      minLength: 1,
    });
    fc.assert(
      fc.property(separators, fc.nat(3000), (between, count) => {
        const words = Array.from({ length: count }, (_, n) => `w${n}`);
        const answer = words.map((word, n) => word + between[n % between.length]).join("");
        const shown = draw(replyOf({ text: answer }), "turn").map((page) => page.text);
        expect(shown.join("\n").match(/w\d+/g) ?? []).toEqual(words);
      }),
      { seed: 4, numRuns: 10 },
    );
  });
});
