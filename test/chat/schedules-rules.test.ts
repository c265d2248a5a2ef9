import { DateTime } from "luxon";
import { Decimal128 } from "mongodb";
import { describe, expect, it } from "vitest";
import { failure, replyTableOf } from "../../src/chat/port/reply.js";
import { openPeriodOf } from "../../src/chat/schedules/open-period.js";
import { withoutLimits } from "../../src/chat/schedules/plans.js";
import { concluded } from "../../src/chat/schedules/verdict.js";
import { splitCondition } from "../../src/chat/schedules/watch/condition.js";
import { crossings } from "../../src/chat/schedules/watch/crossings.js";
import { newRows } from "../../src/chat/schedules/watch/new-rows.js";
import { thresholdOf } from "../../src/chat/schedules/watch/threshold.js";
import { unusualRuns } from "../../src/chat/schedules/watch/unusual.js";
import { plainOutcome } from "../../src/chat/turns/outcome.js";
import { parseDefinitions } from "../../src/definitions/parse.js";

const [KEY, TOTAL, FIGURE] = [{ role: "key" }, { role: "total" }, { role: "figure" }];

function resultOf(rows, kinds = {}, rest = {}): any {
  const plain = {
    truncated: false,
    isEmpty: rows.length === 0,
    query: "",
    dates: [],
    basis: [],
    warnings: [],
  };
  return { ...plain, rows, kinds: new Map(Object.entries(kinds)), ...rest };
}
const tableOf = (...given: [any, any?, any?]) => replyTableOf(resultOf(...given), "UTC");
const thresholdFor = (condition, ...given: [any, any?, any?]) =>
  thresholdOf(splitCondition(condition).condition as any, [tableOf(...given)], [resultOf(...given)]);

describe("a threshold", () => {
  /** What each run posts, after a set-up on the first rows. */
  function posts(condition, kinds, first, ...runs) {
    const threshold = thresholdFor(condition, first, kinds);
    const atSetUp = crossings(threshold, undefined, tableOf(first, kinds)).seen.readings;
    let readings = atSetUp.map((reading) => ({ ...reading, isCrossed: false }));
    return runs.map((rows) => {
      const { news, seen } = crossings(threshold, readings, tableOf(rows, kinds));
      ({ readings } = seen);
      return news ? `${news.heading}: ${news.text}` : "";
    });
  }
  const counts = (...values) => values.map((n) => (n === undefined ? [] : [{ n }]));
  const groups = (...runs) => runs.map((run) => Object.entries(run).map(([_id, n]) => ({ _id, n })));

  it.each([
    [
      "if above 500",
      TOTAL,
      counts(1, 500, 1501, 900, 490, 2),
      ["", "Alert: n is 1,501, above 500.", "", "Recovered: n is 490, no longer above 500.", ""],
    ],
    [
      "if above 5",
      TOTAL,
      counts(9, 9, undefined),
      ["Alert: n is 9, above 5.", "Recovered: n is 0, no longer above 5."],
    ],
    [
      "if below 10",
      TOTAL,
      counts(undefined, undefined, 3, 11),
      ["Alert: n is 0, below 10.", "", "Recovered: n is 11, no longer below 10."],
    ],
    [
      "if below 10",
      FIGURE,
      counts(20, undefined, 5, null),
      ["", "Alert: n is 5, below 10.", "Cleared: n has no figure now, so it is no longer below 10."],
    ],
    [
      "if above 5%",
      { ...FIGURE, format: "percent" },
      counts(0, 0.05, 0.06),
      ["", "Alert: n is 6%, above 5%."],
    ],
    [
      "if above 2",
      { ...TOTAL, format: "USD" },
      counts(1, Decimal128.fromString("2.10")),
      ["Alert: n is $2.10, above $2.00."],
    ],
  ])("%s, on %j", (condition, n, [first, ...runs], expected) => {
    expect(posts(condition, { n }, first, ...runs)).toEqual(expected);
  });

  it.each([
    ["if up 20%", [100, 119, 150, 200, 200], ["", "Alert", "", "Cleared"]],
    ["if up 10%", [1, 1.1], ["Alert"]],
    ["if up 20%", [0, 0, 1], ["", "Alert"]],
    ["if up 20%", [-100, -130, -100], ["", "Alert"]],
    ["if down 20%", [100, 130, 104, 104, undefined], ["", "Alert", "Cleared", "Alert"]],
  ])("%s on the previous run, over %j", (condition, values, expected) => {
    const [first, ...runs] = counts(...values);
    expect(posts(condition, { n: TOTAL }, first, ...runs).map((post) => post.split(":")[0])).toEqual(
      expected,
    );
  });

  it.each([
    ["if above 500", [1, 501, 499, 501, 499, 499, 499, 501], "Alert,,,,,Recovered,Alert"],
    ["if below 100", [200, 99, 101, 99, 102], "Alert,,,Recovered"],
    ["if above 0", [0, 1, 0], "Alert,Recovered"],
  ])("%s does not post on every run as it hovers over %j", (condition, values, expected) => {
    const [first, ...runs] = counts(...values);
    expect(
      posts(condition, { n: TOTAL }, first, ...runs)
        .map((post) => post.split(":")[0])
        .join(),
    ).toBe(expected);
  });

  it.each([
    ["day", "2026-05-01", "2026-05-02"],
    ["hour", "2026-05-01T08:00", "2026-05-01T09:00"],
  ])("finds no unfinished %s low", (grain, over, begun) => {
    const kinds = { _id: { ...KEY, grain, partial: [begun] }, n: TOTAL };
    const [first, ...runs] = groups({ [over]: 9 }, { [over]: 9, [begun]: 1 }, { [over]: 2, [begun]: 1 });
    expect(posts("if below 5", kinds, first, ...runs)).toEqual([
      "",
      expect.stringMatching(/^Alert: [^-].* is 2, below 5.$/),
    ]);
  });

  it("takes a metric with parts for its own figure, unless a part is named", () => {
    const rows = [{ activation: 0.5, "activation.signups": 8, "activation.open": null }];
    const kinds = { activation: FIGURE, "activation.signups": TOTAL, "activation.open": TOTAL };
    const columnFor = (condition) => thresholdFor(condition, rows, kinds).column;
    expect(["if below 1", "if signups below 9", "if activation.open above 1"].map(columnFor)).toEqual(
      Object.keys(kinds),
    );
    expect(posts("if signups below 9", kinds, rows, rows)[0]).toMatch(/^Alert.* is 8, below 9/);
    const open = thresholdFor("if open below 1", rows, kinds);
    expect(crossings(open, [], tableOf(rows, kinds), { keepsNull: true }).news).toBeUndefined();
  });

  it("compares a metric with its previous period", () => {
    const rows = [{ n: 70, n_before: 100 }];
    expect(
      posts("if down 20%", { n: TOTAL, n_before: { ...TOTAL, earlierOf: "n" } }, rows, rows, rows),
    ).toEqual(["Alert: n is 70, against 100 in the previous period (▼ 30%): down 20% or more.", ""]);
  });

  it("lets each group cross on its own, and counts one that vanished as 0", () => {
    const [first, ...runs] = groups({ FR: 9, DE: 9 }, { FR: 9 }, { FR: 1 }, { DE: 7, FR: 1, NO: 2 });
    expect(posts("if below 5", { _id: KEY, n: TOTAL }, first, ...runs)).toEqual([
      "Alert: DE is 0, below 5.",
      "Alert: FR is 1, below 5.",
      "Alert: - NO is 2, below 5.\n- DE is 7, no longer below 5.",
    ]);
  });

  it("fires for a breakdown that has never had a group", () => {
    const [first, ...runs] = groups({}, {}, { FR: 9 }, { FR: 9 });
    expect(
      posts("if below 5", { _id: KEY, n: TOTAL }, first, ...runs).map((post) => post.split(":")[0]),
    ).toEqual(["Alert", "Recovered", ""]);
  });

  it("does not take a day that left the window for a 0", () => {
    const [first, second] = groups(
      { "2026-05-01": 9, "2026-05-02": 9 },
      { "2026-05-02": 9, "2026-05-03": 9 },
    );
    expect(posts("if below 5", { _id: { ...KEY, grain: "day" }, n: TOTAL }, first, second)).toEqual([""]);
  });

  it("names no group that a new policy may hide", () => {
    const kinds = { _id: KEY, n: TOTAL };
    const [both, one] = groups({ EMEA: 9, APAC: 9 }, { EMEA: 9 });
    const threshold = thresholdFor("if below 5", both, kinds);
    const { readings } = crossings(threshold, undefined, tableOf(both, kinds)).seen;
    expect(
      JSON.stringify(crossings(threshold, readings, tableOf(one, kinds), { isSamePolicy: false })),
    ).not.toContain("APAC");
  });

  it.each([
    ["if above 5", [{ low: 1, high: 9 }], {}, "has: low, high"],
    ["if mean above 5", [{ low: 1 }], {}, "has: low"],
    ["if above 5", [{ name: "a", orderId: 7 }], {}, "has none"],
    ["if above 5%", [{ rate: 3 }], {}, "no % sign"],
    ["if above 5", [{ n: 3 }], { truncated: true }, "more rows"],
  ])("refuses %s on %j", (condition, rows, rest, cause) => {
    expect(() => thresholdFor(condition, rows, {}, rest)).toThrow(cause);
  });

  it("takes the column that is named", () => {
    expect(thresholdFor("if High above 5", [{ low: 1, high: 9 }]).column).toBe("high");
  });
});

const planOf = (input): any => ({
  calls: [{ tool: input.metrics ? "query_metrics" : "run_mql", input: JSON.stringify(input) }],
});

it.each([
  ["Which jobs failed?", { sort: { at: 1 }, limit: 20 }, { sort: { at: 1 } }],
  ["Show 5 failed jobs", { limit: 5 }, {}],
  [
    "Failures in the last 2 hours",
    { pipeline: [{ $sort: { at: 1 } }, { $limit: 50 }] },
    { pipeline: [{ $sort: { at: 1 } }] },
  ],
  ["Our top queues", { sort: { n: -1 }, limit: 10 }, undefined],
  ["The 3 busiest queues", { pipeline: [{ $sortByCount: "$queue" }, { $limit: 3 }] }, undefined],
  ["Recent mean", { pipeline: [{ $limit: 100 }, { $group: { _id: null } }] }, undefined],
])("a watch on %j runs %j as %j", (question, input, lifted) => {
  expect(withoutLimits(planOf(input), question)).toEqual(planOf(lifted ?? input));
});

describe("a total over an unfinished period", () => {
  const definitions = parseDefinitions(`metrics:
  sales: { collection: orders, value: { $sum: 1 }, time: at }
  seats: { collection: plans, value: { $sum: 1 }, active: [from, until] }`);
  const sales = (period) => ({ metrics: ["sales"], period });
  const today = { filter: { at: { $gte: { $time: { startOf: "day" } } } } };
  const openAt = (time, cron, input, test = "below") => {
    const threshold: any = { test, table: 0, isTotal: true, column: input.metrics?.[0] ?? "count" };
    const now = DateTime.fromISO(`2026-05-12T${time}`, { zone: "Asia/Tokyo" });
    return openPeriodOf(planOf(input), threshold, { cron, label: "" }, now, definitions);
  };

  it.each([
    ["00:05", "0 * * * *", sales("today"), "2026-05-12"],
    ["23:00", "0 * * * *", today, "2026-05-12"],
    ["09:00", "0 9 * * *", sales("today"), "2026-05-12"],
    ["17:00", "0 17 * * *", sales("today"), undefined],
    ["17:00", "0 17 * * *", sales("this month"), "2026-05-01..2026-05-31"],
    ["00:05", "0 * * * *", sales("yesterday"), undefined],
    ["00:05", "0 * * * *", sales("last 24 hours"), undefined],
    ["00:05", "0 * * * *", { metrics: ["seats"], period: "today" }, undefined],
  ])("at %s, on %j, %j waits for the end of %s", (time, cron, input, name) => {
    expect(openAt(time, cron, input)?.seen.name).toBe(name);
  });

  it("is compared with an earlier one once it is under way", () => {
    expect(
      ["00:05", "09:00"].map((time) => openAt(time, "0 * * * *", sales("today"), "down").isEarly),
    ).toEqual([true, false]);
  });
});

it("tells of a run of unusual rows once as it begins and once as it ends", () => {
  const unusual = ["01", "04", "05", "08"].map((day): any => ({ metric: "sales", period: `2026-05-${day}` }));
  let before = {};
  const posts = ["02", "03", "04", "04", "05", "06", "07", "09"].map((day) => {
    const sales = `2026-05-${day}`;
    const found = { unusual: unusual.filter(({ period }) => period <= sales), judgedUpTo: { sales } };
    const { news, seen } = unusualRuns(before, found, []);
    before = seen;
    return news?.heading ?? "";
  });
  expect(posts.join()).toBe(",,Alert,,,Recovered,,Alert");
});

describe("a watch for rows", () => {
  /** A run is its rows, or its rows and how many matched in all. */
  function posts(runs) {
    let before = { seen: "" };
    return runs.map((run) => {
      const { news, seen } = newRows(before, [tableOf(run.rows ?? run)], run.matched);
      before = { ...before, ...seen };
      return news
        ? `${news.text} ${JSON.stringify(news.tables.flatMap(({ rows }) => rows.map(([first]) => first)))}`
        : "";
    });
  }
  const jobs = (minutes, ...ids) => ids.map((_id) => ({ _id, minutes }));
  const named = (minutes, ...names) => names.map((name) => ({ name, minutes }));
  const at = (...times) => times.map((time) => ({ at: new Date(time) }));

  it.each([
    [
      "ids",
      [jobs(1, 1, 2, 3), jobs(2, 3, 2, 1), jobs(3, 1, 2, 3, 4), jobs(4, 4), jobs(5, 4, 1), [], []],
      [
        "3 new. [1,2,3]",
        "",
        "1 new, 3 still open. [4]",
        "",
        "1 new, 1 still open. [1]",
        "It finds no rows now. []",
        "",
      ],
    ],
    [
      "text, where there is no id",
      [named(1, "a"), named(2, "a"), named(3, "a", "a")],
      ['1 new. ["a"]', "", '1 new, 1 still open. ["a"]'],
    ],
    ["value, where it is one figure", [[{ n: 2 }], [{ n: 2 }], [{ n: 1 }]], [" [2]", "", " [1]"]],
    [
      "times, however they are shown",
      [at("2026-05-01"), at("2026-05-01", "2026-05-02T10:30Z")],
      ['1 new. ["2026-05-01"]', '1 new, 1 still open. ["2026-05-02 10:30"]'],
    ],
    [
      "number, past the row limit",
      [jobs(0, 1, 2), { rows: jobs(0, 1, 2), matched: 5 }, { rows: jobs(0, 2, 3), matched: 4 }],
      ["2 new. [1,2]", expect.stringMatching(/^3 new, 2 still open.*row limit/), ""],
    ],
  ])("knows them by %s", (_, runs, expected) => expect(posts(runs)).toEqual(expected));
});

describe("a run that goes wrong", () => {
  function headings(kind, findings) {
    let schedule: any = { _id: "id", kind, question: "Q", owner: { id: "ann" }, failures: 0 };
    return findings.map((each) => {
      const finding = { kind: each, heading: "Posted", reason: "it must" };
      const { outcome, run } = concluded(
        schedule,
        { outcome: plainOutcome(failure("No.")), finding },
        new Date(),
      );
      schedule = { ...schedule, ...run.changes };
      expect([Boolean(schedule.paused), Boolean(run.retryAt)]).toEqual([
        outcome.reply.text.includes("I paused"),
        each === "outage",
      ]);
      return run.silent ? "" : /\w+/.exec(outcome.reply.text)[0];
    });
  }

  it.each([
    ["report", "failed ran failed failed failed", "Scheduled,Posted,Scheduled,Scheduled,Paused"],
    ["watch", "failed failed outage failed", ",,,Paused"],
    ["report", "outage outage outage outage outage ran outage outage outage", ",,Delayed,,,Posted,,,Delayed"],
    ["watch", "blocked", "Paused"],
  ])("a %s: %s", (kind, findings, expected) =>
    expect(headings(kind, findings.split(" ")).join()).toBe(expected),
  );
});
