import { describe, expect, it } from "vitest";
import { Recent } from "../../adapters/shared/recent.js";
import { appText, filesOf, slackMessage } from "../../adapters/slack/content.js";
import { isSlacks } from "../../adapters/slack/download.js";
import { accessSchema } from "../../src/chat/access/access.js";
import { openQuotas } from "../../src/chat/access/quotas.js";
import { intentOf } from "../../src/chat/turns/intent.js";
import { freshDb } from "../support/mongo.js";

describe("what a message means", () => {
  const mention = { addressed: true };
  it.each([
    ["And last week?", { isSolo: true }, {}, "question"],
    ["And last week?", {}, {}, "none"],
    ["And last week?", {}, mention, "question"],
    ["", {}, mention, "question"],
    ["", { isSolo: true }, { files: [{ name: "a.csv" }] }, "question"],
    ["thanks!", { isSolo: true }, {}, "none"],
    ["Thank you :)", { isSolo: true }, {}, "none"],
    ["Great, thank you so much 🙏🏽", {}, mention, "none"],
    [":+1::skin-tone-2:", { isSolo: true }, {}, "none"],
    ["🇳🇴", { isSolo: true }, {}, "none"],
    ["thanks, and by region?", { isSolo: true }, {}, "question"],
    ["ok?", { isSolo: true }, {}, "question"],
    ["2026", { isSolo: true }, {}, "question"],
    ["10:30:00", { isSolo: true }, {}, "question"],
    ["what do you think, @Bob?", { isSolo: true }, { tagsOthers: true }, "none"],
    ["@Bob", {}, { ...mention, tagsOthers: true }, "none"],
    ["how many did @Bob close?", {}, { ...mention, tagsOthers: true }, "question"],
    ["only those at @acme.com", { isSolo: true }, {}, "question"],
    ["👍", { answersMango: true }, {}, "question"],
    ["@Bob", { answersMango: true }, { tagsOthers: true }, "question"],
    ["Stop!", {}, {}, "stop"],
    ["stop", { answersMango: true }, {}, "stop"],
    ["stop orders by day?", {}, mention, "question"],
    ["CSV please", { hasTables: true }, mention, "csv"],
    ["csv", {}, mention, "question"],
    ["csv", { hasTables: true }, {}, "none"],
    ["show the query", { hasTables: true, isSolo: true }, {}, "query"],
  ])("%j, where %j and %j: %s", (text, setting, fields, intent) => {
    expect(intentOf({ text, addressed: false, ...fields } as any, setting as any)).toBe(intent);
  });
});

it.each([
  ["https://files.slack.com/files-pri/a", true],
  ["https://slack.com/a", true],
  ["http://127.0.0.1:7001/files/1", true],
  ["http://127.0.0.1:7002/files/1", false],
  ["http://files.slack.com/a", false],
  ["https://files.slack.com:8443/a", false],
  ["https://notslack.com/a", false],
  ["https://files.slack.com.example/a", false],
  ["https://files.slack.com@docs.example/a", false],
])("decides whether %s may have Slack's token: %s", (url, may) => {
  expect(isSlacks(new URL(url), "http://127.0.0.1:7001/api/")).toBe(may);
});

it("reads an app's words wherever Slack keeps them, and a pasted table's cells", () => {
  const rich = (text) => ({
    type: "rich_text",
    elements: [{ type: "rich_text_section", elements: [{ type: "text", text }] }],
  });
  const message = slackMessage.parse({
    ts: "1.0",
    text: "Alert",
    blocks: [
      {
        type: "section",
        text: { type: "mrkdwn", text: "Jobs fail" },
        fields: [{ type: "mrkdwn", text: "Queue: mail" }],
      },
      { type: "actions", elements: [{ type: "button", text: { text: "Snooze" } }] },
    ],
    attachments: [
      { title: "Since 9:00", fields: [{ title: "Count", value: 41 }] },
      { fallback: "Only a fallback" },
      {
        blocks: [
          {
            type: "table",
            rows: [
              [rich("Email"), { type: "raw_text", text: "N" }],
              [rich("a@b.co"), null],
            ],
          },
        ],
      },
    ],
  });
  expect(appText(message)).toMatch(
    /^Alert\nJobs fail\nQueue: mail\nSince 9:00\nCount\n41\nOnly a fallback\n/,
  );
  expect(filesOf(message)[0].rows).toEqual([
    ["Email", "N"],
    ["a@b.co", ""],
  ]);
});

it("keeps a newer look-up when an older one fails late", async () => {
  const recent = new Recent(60_000, async () => "loaded again");
  let fail;
  const old = recent.set("key", new Promise((_, reject) => (fail = reject)));
  await recent.set("key", Promise.resolve("newer"));
  fail(new Error("late"));
  await old.catch(() => {});
  expect(await recent.get("key")).toBe("newer");
});

it("counts a second delivery once, and refuses once a minute", async () => {
  const { limits } = accessSchema.parse({ limits: { questionsPerMinute: 2 } });
  const quotas = await openQuotas(await freshDb(), limits, "UTC");
  const results = [];
  for (const [turn, second] of Object.values<any>([
    ["a", 0],
    ["a", 0],
    ["b", 1],
    ["c", 2],
    ["c", 2],
    ["d", 3],
    ["e", 62],
    ["f", 63],
    ["g", 64],
  ])) {
    results.push(`${turn} ${await quotas.question("ann", turn, second * 1000)}`);
  }
  expect(results.join(", ")).toBe(
    "a admitted, a admitted, b admitted, c refused, c refused, d refused already, e admitted, f admitted, g refused",
  );
});
