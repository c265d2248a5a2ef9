import type { Db, Document } from "mongodb";

/** One request, and the best way to the same figure that we could write by hand. */
export interface Case {
  name: string;
  /** The arguments of `query_metrics`, or of `run_mql` if they have an `operation`. */
  input: Document;
  /** The column whose sum over all rows both sides must agree on. By hand it is named `figure`. */
  column?: string;
  collection: string;
  byHand: Document[] | ((db: Db) => Promise<Document[]>);
  /** The most that it may take, over the hand-written pipeline. */
  target?: number;
  /** The accounts that a default leaves out, and those that a row filter keeps. */
  leftOut?: Document;
  rows?: Document;
  /** Whether the accounts are in another database. By hand they never are. */
  isAcross?: boolean;
  /** How many people ask at once. By hand there is one. */
  askers?: number;
}

export const NOW = new Date("2026-01-15");

export function definitionsOf({ leftOut, isAcross }: Case): string {
  const accounts = isAcross ? "crm.accounts" : "accounts";
  const account = `accountId: { references: ${accounts}, as: account, inherit: true }`;
  const [field, value] = Object.entries(leftOut ?? {})[0] ?? [];
  const paid = "collection: invoices, filter: { state: paid }";
  return `
collections:
  ${accounts}:
    ${field ? `defaults: { real: { filter: { ${field}: { $ne: ${value} } } } }` : ""}
    fields:
      seats: { rollup: { from: invoices, filter: { state: paid }, value: { $sum: $seats } } }
  invoices:
    fields:
      ${account}
      planId: { references: plans, as: plan }
      charge.currency: { as: rate, references: { collection: rates, field: code, asOf: { at: issuedAt, from: month } } }
  subscriptions: { fields: { ${account} } }
  events: { fields: { ${account} } }
  bot_events: { fields: { ${account} } }
metrics:
  revenue: { ${paid}, value: { $sum: $total }, time: issuedAt }
  sales: { ${paid}, value: { $sum: $total }, time: issuedAt, target: { metric: goal, per: month } }
  goal: { collection: targets, value: { $sum: $goal }, time: month }
  costs: { ${paid}, value: { $sum: $cost }, time: issuedAt }
  payers: { ${paid}, distinct: accountId, time: issuedAt }
  list_price: { ${paid}, value: { $sum: { $multiply: [$seats, $plan.price] } }, time: account.signedUpAt }
  converted: { ${paid}, value: { $sum: { $multiply: [$charge.amount, $rate.usd] } }, time: issuedAt }
  margin: { formula: (revenue - costs) / revenue }
  year_ago: { metric: revenue, offset: 1 year }
  ytd: { metric: revenue, window: year }
  monthly_payers: { metric: payers, window: 28 days }
  p90: { ${paid}, percentile: { of: total, p: 90 }, time: issuedAt }
  last_seats: { collection: invoices, value: { $sum: $seats }, snapshot: issuedAt }
  large_accounts: { collection: ${accounts}, filter: { seats: { $gt: 20 } }, value: { $sum: 1 } }
  MRR: { collection: subscriptions, value: { $sum: $mrr }, active: [startedAt, endedAt] }
  opening_MRR: { metric: MRR, at: start }
  signups: { collection: ${accounts}, value: { $sum: 1 }, time: signedUpAt }
  logins: { collection: events, filter: { name: login }, value: { $sum: 1 }, time: at }
  reports: { collection: events, filter: { name: report }, value: { $sum: 1 }, time: at }
  bot_logins: { collection: bot_events, filter: { name: login }, value: { $sum: 1 }, time: at }
  bot_reports: { collection: bot_events, filter: { name: report }, value: { $sum: 1 }, time: at }
  activation: { funnel: { of: ${accounts}, steps: [signups, logins, reports], within: 14 days } }
  bot_activation: { funnel: { of: ${accounts}, steps: [signups, bot_logins, bot_reports], within: 800 days } }
  stickiness: { retention: { of: ${accounts}, cohort: signups, activity: logins } }
  MRR_change: { movements: { of: ${accounts}, metric: MRR } }
`;
}

const DAY = 86_400_000;
const BOTH_YEARS = "2024-01-01..2025-12-31";
const between = (from: string, until: string): Document => ({ $gte: new Date(from), $lt: new Date(until) });
const paid = (more: Document = {}): Document => ({ $match: { state: "paid", ...more } });
const paidIn = (from: string, until: string): Document => paid({ issuedAt: between(from, until) });
const unitOf = (date: string, unit = "month"): Document => ({ $dateTrunc: { date, unit } });
const sumBy = (_id: unknown, $sum: unknown = "$total"): Document => ({ $group: { _id, figure: { $sum } } });
const join = (from: string, localField: string, foreignField = "_id"): Document[] => [
  { $lookup: { from, localField, foreignField, as: "other" } },
  { $unwind: "$other" },
];
const MONTH = unitOf("$issuedAt");
const BY_REGION = [
  paid(),
  sumBy("$accountId"),
  ...join("accounts", "_id"),
  sumBy("$other.region", "$figure"),
];
const [FREE, TEST, BUSINESS] = [{ tier: "free" }, { isTest: true }, { tier: "business" }];

/** Reads the accounts' keys first, as an application would. The pattern keeps the planner off their index. */
const without =
  (accounts: Document, first = paid()) =>
  async (db: Db) => {
    const $nin = [...(await db.collection("accounts").distinct("_id", accounts)), /(?!)/];
    return [first, { $match: { accountId: { $nin } } }, sumBy(null)];
  };
const ONE_DAY = [
  paidIn("2025-06-03", "2025-06-04"),
  ...join("accounts", "accountId"),
  { $match: { "other.tier": "business" } },
  sumBy(null),
];
const WRITTEN = { operation: "aggregate", collection: "invoices", pipeline: [paid(), sumBy(null)] };

function metric(
  name: string,
  figure: string,
  input: Document,
  byHand: Case["byHand"],
  more: Partial<Case> = {},
): Case {
  return {
    name,
    input: { metrics: [figure], ...input },
    column: figure,
    collection: "invoices",
    byHand,
    target: 1.5,
    ...more,
  };
}

/** Each account's signup, with its events as `seen`. Grouping is several times quicker than a join for each account. */
function withEvents(from: string, name: unknown, seen: Document): Document[] {
  return [
    { $project: { accountId: "$_id", signedUpAt: 1 } },
    { $unionWith: { coll: from, pipeline: [{ $match: { name } }] } },
    { $group: { _id: "$accountId", entered: { $min: "$signedUpAt" }, seen } },
  ];
}

function funnel(from: string, days: number): Document[] {
  const firstAfter = (name: string, time: string): Document => {
    const cond = { $and: [{ $eq: ["$$this.name", name] }, { $gte: ["$$this.at", time] }] };
    return { $min: { $map: { input: { $filter: { input: "$seen", cond } }, in: "$$this.at" } } };
  };
  const isDone = ["$login", "$report", { $lt: ["$report", { $add: ["$entered", days * DAY] }] }];
  return [
    ...withEvents(from, { $in: ["login", "report"] }, { $push: { name: "$name", at: "$at" } }),
    { $set: { login: firstAfter("login", "$entered") } },
    { $set: { report: firstAfter("report", "$login") } },
    sumBy(unitOf("$entered"), { $cond: [{ $and: isDone }, 1, 0] }),
  ];
}

const isActive = (at: string): Document => ({
  $and: [{ $lt: ["$startedAt", new Date(at)] }, { $gte: [{ $ifNull: ["$endedAt", NOW] }, new Date(at)] }],
});
const levelAt = (at: string): Document => ({ $sum: { $cond: [isActive(at), "$mrr", 0] } });
const JUNE = new Date("2025-06-01");

export const CASES: Case[] = [
  metric("One month by a field", "revenue", { period: "2025-06", by: ["method"] }, [
    paidIn("2025-06", "2025-07"),
    sumBy("$method"),
  ]),
  metric("A sum over all time", "revenue", {}, [paid(), sumBy(null)]),
  metric("A sum by month", "revenue", { grain: "month" }, [paid(), sumBy(MONTH)]),
  metric("A distinct count by month", "payers", { grain: "month" }, [
    paid(),
    { $group: { _id: MONTH, keys: { $addToSet: "$accountId" } } },
    { $project: { figure: { $size: "$keys" } } },
  ]),
  metric("By a field of the account", "revenue", { by: ["account.region"] }, BY_REGION, { target: 0.8 }),
  metric("The same across databases", "revenue", { by: ["account.region"] }, BY_REGION, { isAcross: true }),
  metric("The top ten accounts", "revenue", { by: ["accountId"], limit: 10 }, [
    paid(),
    sumBy("$accountId"),
    { $sort: { figure: -1 } },
    { $limit: 10 },
  ]),
  metric("Value and date behind references", "list_price", { period: "2025" }, async (db) => {
    const prices = (await db.collection("plans").find().sort("_id").toArray()).map(({ price }) => price);
    return [
      paid(),
      sumBy("$accountId", { $multiply: ["$seats", { $arrayElemAt: [prices, "$planId"] }] }),
      ...join("accounts", "_id"),
      { $match: { "other.signedUpAt": between("2025", "2026") } },
      sumBy(null, "$figure"),
    ];
  }),
  // By hand this skips the accounts, so it would count an invoice that has no date.
  metric("The same with no period", "list_price", {}, [
    paid(),
    sumBy("$planId", "$seats"),
    ...join("plans", "_id"),
    sumBy(null, { $multiply: ["$figure", "$other.price"] }),
  ]),

  metric("A default leaves out 53% of accounts", "revenue", {}, without(FREE), {
    leftOut: FREE,
    isAcross: true,
  }),
  metric("The same in a written query", "figure", {}, without(FREE), {
    leftOut: FREE,
    isAcross: true,
    input: WRITTEN,
  }),
  metric("The same as a row filter", "revenue", {}, without(FREE), { rows: BUSINESS, isAcross: true }),
  metric("One day under that default", "revenue", { period: "2025-06-03" }, ONE_DAY, {
    leftOut: FREE,
    target: undefined,
  }),
  metric("One day under that row filter", "revenue", { period: "2025-06-03" }, ONE_DAY, {
    rows: BUSINESS,
    target: undefined,
  }),
  metric(
    "A quarter, less 1% of accounts",
    "revenue",
    { period: "2025-Q2" },
    without(TEST, paidIn("2025-04", "2025-07")),
    { leftOut: TEST },
  ),
  metric("Twenty people at once", "revenue", { grain: "month" }, [paid(), sumBy(MONTH)], {
    askers: 20,
    target: undefined,
  }),

  metric("A formula by month", "margin", { grain: "month" }, [
    paid(),
    { $group: { _id: MONTH, revenue: { $sum: "$total" }, costs: { $sum: "$cost" } } },
    { $project: { figure: { $divide: [{ $subtract: ["$revenue", "$costs"] }, "$revenue"] } } },
  ]),
  metric("An offset by month", "year_ago", { period: "2025", grain: "month" }, [
    paidIn("2024", "2025"),
    sumBy(MONTH),
  ]),
  metric("Year to date by month", "ytd", { period: "2025", grain: "month" }, [
    paidIn("2025", "2026"),
    sumBy(MONTH),
    {
      $setWindowFields: {
        sortBy: { _id: 1 },
        output: { figure: { $sum: "$figure", window: { documents: ["unbounded", 0] } } },
      },
    },
  ]),
  metric("A 28-day distinct count by day", "monthly_payers", { period: "2025", grain: "day" }, [
    paidIn("2024-12-05", "2026"),
    {
      $group: {
        _id: "$accountId",
        days: { $addToSet: { $toInt: { $divide: [{ $subtract: ["$issuedAt", new Date("2024")] }, DAY] } } },
      },
    },
    {
      $project: {
        day: {
          $reduce: {
            input: "$days",
            initialValue: [],
            in: { $setUnion: ["$$value", { $range: ["$$this", { $add: ["$$this", 28] }] }] },
          },
        },
      },
    },
    { $unwind: "$day" },
    sumBy("$day", 1),
    { $match: { _id: { $gte: 366, $lt: 731 } } },
  ]),
  // By hand this takes a stored value and does not interpolate, so the figures are not compared.
  metric(
    "A percentile by month",
    "p90",
    { grain: "month" },
    [
      paid(),
      { $group: { _id: MONTH, totals: { $push: "$total" } } },
      {
        $project: {
          figure: {
            $arrayElemAt: [
              { $sortArray: { input: "$totals", sortBy: 1 } },
              { $toInt: { $multiply: [0.9, { $size: "$totals" }] } },
            ],
          },
        },
      },
    ],
    { column: undefined },
  ),
  metric("A snapshot by month", "last_seats", { period: "2025", grain: "month" }, async (db) => {
    const days = [];
    for (let month = 1; month <= 12; month++) {
      const before = { issuedAt: { $lt: new Date(Date.UTC(2025, month)) } };
      const last = +(await db.collection("invoices").findOne(before, { sort: { issuedAt: -1 } }))?.issuedAt;
      days.push({ issuedAt: { $gte: new Date(last - (last % DAY)), $lte: new Date(last) } });
    }
    return [{ $match: { $or: days } }, sumBy(MONTH, "$seats")];
  }),
  metric("Attainment by month", "sales.attainment", { period: "2025", grain: "month" }, [
    paidIn("2025", "2026"),
    sumBy(MONTH),
    ...join("targets", "_id", "month"),
    { $project: { figure: { $divide: ["$figure", "$other.goal"] } } },
  ]),
  metric(
    "A level at the start",
    "opening_MRR",
    { period: "2025-06" },
    [{ $match: { startedAt: { $lt: JUNE }, endedAt: { $not: { $lt: JUNE } } } }, sumBy(null, "$mrr")],
    { collection: "subscriptions" },
  ),
  metric("A sum at each month's rate", "converted", {}, [
    paid(),
    sumBy({ code: "$charge.currency", month: MONTH }, "$charge.amount"),
    ...join("rates", "_id.code", "code"),
    { $match: { $expr: { $eq: ["$other.month", "$_id.month"] } } },
    sumBy(null, { $multiply: ["$figure", "$other.usd"] }),
  ]),
  metric("A filter on a rollup", "large_accounts", {}, [
    paid(),
    sumBy("$accountId", "$seats"),
    { $match: { figure: { $gt: 20 } } },
    { $count: "figure" },
  ]),

  metric("A funnel by month", "activation", { period: BOTH_YEARS, grain: "month" }, funnel("events", 14), {
    collection: "accounts",
    column: "activation.reports",
  }),
  metric(
    "Retention by month",
    "stickiness",
    { period: BOTH_YEARS },
    [
      ...withEvents("events", "login", { $addToSet: unitOf("$at") }),
      { $unwind: "$seen" },
      sumBy({ cohort: unitOf("$entered"), month: "$seen" }, 1),
    ],
    { collection: "accounts", column: undefined },
  ),
  metric(
    "Movements of a month",
    "MRR_change",
    { period: "2025-06" },
    [
      { $match: { startedAt: { $lt: new Date("2025-07") } } },
      {
        $group: {
          _id: "$accountId",
          opening: levelAt("2025-06"),
          closing: levelAt("2025-07"),
          first: { $min: "$startedAt" },
        },
      },
      sumBy(
        [
          { $cmp: ["$closing", "$opening"] },
          { $eq: ["$opening", 0] },
          { $eq: ["$closing", 0] },
          { $lt: ["$first", JUNE] },
        ],
        { $subtract: ["$closing", "$opening"] },
      ),
    ],
    { collection: "subscriptions" },
  ),
  // By hand, one account's events do not fit in a document, so this is set against merely reading them.
  metric(
    "A funnel where one account has all events",
    "bot_activation",
    { period: "2024-01" },
    [
      { $match: { name: { $in: ["login", "report"] } } },
      { $group: { _id: ["$accountId", "$name"], first: { $min: "$at" } } },
    ],
    { collection: "bot_events", column: undefined, target: undefined },
  ),
];
