import fc from "fast-check";
import { Decimal128, ObjectId } from "mongodb";
import { describe, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { DAY, dayIn, daysBetween, firstDay, plusDays, rounded, rowsOfDays, seeded, sum } from "./plain.js";
import { metricsOn } from "./support.js";

const now = new Date("2025-03-20T16:00:00Z");
const timeZone = "America/New_York";
const calendar = { weekStarts: "monday", yearStarts: 2 };
const [dayOf, today] = [dayIn(timeZone), "2025-03-20"];
const { random, pick } = seeded(3);
const after = (time, days) => new Date(Math.min(+now, +time + Math.round(random() * days * DAY)));
const several = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);

const accounts = Array.from({ length: 90 }, (_, at) => ({
  _id: new ObjectId(at.toString(16).padStart(24, "b")),
  name: `Shop ${at}`,
  region: pick(["EMEA", "NA", null]),
  createdAt: after(new Date("2024-10-01"), 170),
  ...(at % 9 === 0 && { isTest: true }),
}));
const users = accounts.map((account, _id) => ({ _id, accountId: account._id }));
const events = accounts.flatMap((account, userId) =>
  several(12, () => ({
    account,
    userId,
    name: pick(["login", "login", "report"]),
    at: after(account.createdAt - DAY, pick([10, 120])),
  })),
);
const invoices = accounts.flatMap((account) =>
  several(2, () => ({ account, at: after(account.createdAt, 25) })),
);
const plans = accounts.flatMap((account) =>
  several(4, () => {
    const from = after(account.createdAt, 60);
    return {
      account,
      from,
      until: pick([undefined, after(from, 50), after(from, 50)]),
      cents: pick([1010, 2020, 3030, 1]),
    };
  }),
);

const DEFINITIONS = `
calendar: ${JSON.stringify(calendar)}
collections:
  accounts: { label: name, link: "https://crm.example/{name}", defaults: { real: { filter: { isTest: { $ne: true } } } } }
  users: { fields: { accountId: { references: accounts, as: account, inherit: true } } }
  product.events: { fields: { userId: { references: users, as: user, inherit: true }, ts: { stored: unix_ms } } }
  invoices: { fields: { accountId: { references: accounts, as: account, inherit: true } } }
  plans: { fields: { accountId: { references: accounts, as: account, inherit: true } } }
metrics:
  signups: { collection: accounts, value: { $sum: 1 }, time: createdAt, dimensions: [region] }
  events: { collection: product.events, value: { $sum: 1 }, time: ts }
  logins: { metric: events, filter: { name: login } }
  reports: { metric: events, filter: { name: report } }
  paid: { collection: invoices, value: { $sum: 1 }, time: at }
  MRR: { collection: plans, value: { $sum: $amount }, active: [from, until], format: USD, dimensions: [account.region, tier] }
  activation: { funnel: { of: accounts, steps: [signups, reports, paid], within: 14 days } }
  habit: { funnel: { of: accounts, steps: [logins, reports] } }
  stickiness: { retention: { of: accounts, cohort: logins, activity: reports } }
  bridge: { movements: { of: accounts, metric: MRR } }
  NRR: { metric: bridge.net_retention, window: 3 months }
  quick_ratio: { formula: (bridge.new + bridge.expansion) / -(bridge.churn + bridge.contraction) }
`;
const [main, product] = await Promise.all([
  freshDb({
    accounts,
    users,
    // One collection holds its keys as text.
    invoices: invoices.map(({ account, at }) => ({ accountId: String(account._id), at })),
    plans: plans.map(({ account, cents, ...rest }) => ({
      ...rest,
      accountId: account._id,
      tier: "a",
      amount: Decimal128.fromString((cents / 100).toFixed(2)),
    })),
  }),
  freshDb({ events: events.map(({ userId, name, at }) => ({ userId, name, ts: +at })) }),
]);
const shop = metricsOn(main, DEFINITIONS, { now, timeZone, others: new Map([["product", product]]) });

const real = accounts.filter(({ isTest }) => !isTest);
const timesOf = (all, account, name) =>
  all
    .filter((each) => each.account === account && (!name || each.name === name))
    .map(({ at }) => +at)
    .sort((a, b) => a - b);
const isIn = (time, { first, last }) => dayOf(time) >= first && dayOf(time) <= last;
const divided = (above, below) => (below ? above / below : null);
const STEPS = {
  signups: ({ createdAt }) => [+createdAt],
  logins: (account) => timesOf(events, account, "login"),
  reports: (account) => timesOf(events, account, "report"),
  paid: (account) => timesOf(invoices, account),
};

function funnel(name, steps, within, row, some) {
  const counts = Object.fromEntries([...steps, "open"].map((step) => [`${name}.${step}`, 0]));
  for (const account of some) {
    const entry = STEPS[steps[0]](account).find((time) => isIn(time, row));
    if (entry === undefined) continue;
    if (within && entry + within > now) counts[`${name}.open`]++;
    else {
      let at = entry;
      for (const step of steps) {
        at = STEPS[step](account).find((time) => time >= at && time - entry < (within ?? Infinity));
        if (at !== undefined) counts[`${name}.${step}`]++;
      }
    }
  }
  return { [name]: divided(counts[`${name}.${steps.at(-1)}`], counts[`${name}.${steps[0]}`]), ...counts };
}

function retention(row, some, grain, start) {
  const units = [...new Set(daysBetween(start, today).map((day) => firstDay(day, grain, calendar)))];
  const unitOf = (time) => units.indexOf(firstDay(dayOf(time), grain, calendar));
  const cohort = some.filter((account) =>
    STEPS.logins(account)
      .slice(0, 1)
      .some((time) => isIn(time, row)),
  );
  const shareAt = (later) => {
    const begun = cohort.filter((account) => unitOf(STEPS.logins(account)[0]) + later < units.length);
    return divided(
      begun.filter((account) =>
        STEPS.reports(account).some((time) => unitOf(time) === unitOf(STEPS.logins(account)[0]) + later),
      ).length,
      begun.length,
    );
  };
  const shares = Array.from({ length: Math.min(61, Math.max(2, units.length)) }, (_, later) => [
    `stickiness.${later}`,
    shareAt(later),
  ]);
  return { stickiness: shareAt(1), "stickiness.size": cohort.length, ...Object.fromEntries(shares) };
}

function movements({ first, last }, some) {
  const cents = { opening: 0, new: 0, reactivation: 0, expansion: 0, contraction: 0, churn: 0, closing: 0 };
  for (const account of some) {
    const own = plans.filter((plan) => plan.account === account && !(plan.until <= plan.from));
    const levelOn = (day) =>
      sum(
        own
          .filter(({ from, until }) => dayOf(from) <= day && (!until || (day < today && dayOf(until) > day)))
          .map((plan) => plan.cents),
      );
    const [opening, closing] = [levelOn(plusDays(first, -1)), levelOn(last < today ? last : today)];
    const isBack = own.some(({ from }) => dayOf(from) < first);
    cents[
      opening === 0
        ? isBack
          ? "reactivation"
          : "new"
        : closing === 0
          ? "churn"
          : closing > opening
            ? "expansion"
            : "contraction"
    ] += closing - opening;
    cents.opening += opening;
    cents.closing += closing;
  }
  const kept = cents.opening + cents.contraction + cents.churn;
  const parts = {
    ...Object.fromEntries(Object.entries(cents).map(([part, value]) => [part, value / 100])),
    gross_retention: divided(kept, cents.opening),
    net_retention: divided(kept + cents.expansion, cents.opening),
  };
  return {
    bridge: (cents.closing - cents.opening) / 100,
    ...Object.fromEntries(Object.entries(parts).map(([part, value]) => [`bridge.${part}`, value])),
  };
}

const KINDS = {
  activation: (row, some) => funnel("activation", ["signups", "reports", "paid"], 14 * DAY, row, some),
  habit: (row, some) => funnel("habit", ["logins", "reports"], undefined, row, some),
  stickiness: retention,
  bridge: movements,
};
const FILTERS = [
  [undefined, () => true],
  [{ region: "EMEA" }, ({ region }) => region === "EMEA"],
  [{ "account.region": { $ne: "EMEA" } }, ({ region }) => region !== "EMEA"],
];

it.each(Object.keys(KINDS))("gives the %s that plain JavaScript does", async (metric) => {
  const requests = fc.record({
    range: fc.constantFrom(
      ["2024-10-20", "2024-11-10"],
      ["2024-11-01", "2025-01-31"],
      ["2025-02-01", "2025-03-31"],
    ),
    grain: fc.constantFrom(undefined, "day", "week", "month", "quarter"),
    isSplit: fc.boolean(),
    filter: fc.constantFrom(...FILTERS),
  });
  const property = fc.asyncProperty(
    requests,
    async ({ range, isSplit, filter: [filter, filtered], ...request }) => {
      const grain = request.grain ?? (metric === "stickiness" ? "month" : undefined);
      fc.pre(grain !== "day" || range[0] === "2024-10-20");
      const { rows, total } = await shop.query({
        ...request,
        metrics: [metric],
        filter,
        period: range.join(".."),
        by: isSplit ? ["region"] : [],
      });
      const regions = isSplit ? [...new Set(rows.map(({ region }) => region))] : [undefined];
      const figures = (row, region) =>
        KINDS[metric](
          row,
          real.filter((account) => filtered(account) && (region === undefined || account.region === region)),
          grain,
          range[0],
        );
      const expected = rowsOfDays(range, grain, calendar)
        .filter(({ first }) => first <= today)
        .flatMap((row) => regions.map((region) => ({ period: row.period, region, ...figures(row, region) })));
      expect(rows.map(rounded)).toEqual(expected.map(rounded));
      expect(rounded(total)).toEqual(
        isSplit ? rounded(figures({ first: range[0], last: range[1] })) : undefined,
      );
    },
  );
  await fc.assert(property, { seed: metric.length, numRuns: 8, endOnFailure: true });
});

it("goes from opening to closing to the cent in every row and group, and closes at the metric's own figure", async () => {
  const rows = await shop.rowsOf({ metrics: ["bridge", "MRR"], grain: "week", by: ["account.region"] });
  expect(rows.length).toBeGreaterThan(60);
  for (const row of rows) {
    const cents = (part) => Number(`${row[`bridge.${part}`]}e2`);
    const parts = ["opening", "new", "reactivation", "expansion", "contraction", "churn"].map(cents);
    expect([parts.every(Number.isInteger), sum(parts), row.MRR]).toEqual([
      true,
      cents("closing"),
      row["bridge.closing"],
    ]);
  }
});

it("uses parts alone, in formulas, in windows and beside an earlier period", async () => {
  const [february, january] = [
    { first: "2025-02-01", last: "2025-02-28" },
    { first: "2025-01-01", last: "2025-01-31" },
  ].map((row) => movements(row, real));
  const [row] = await shop.rowsOf({ metrics: ["bridge.churn", "quick_ratio", "NRR"], compare: "previous" });
  expect(row).toMatchObject({
    "bridge.churn": february["bridge.churn"],
    "bridge.churn_before": january["bridge.churn"],
    quick_ratio: expect.closeTo(
      (february["bridge.new"] + february["bridge.expansion"]) /
        -(february["bridge.churn"] + february["bridge.contraction"]),
    ),
    NRR: expect.closeTo(movements({ first: "2024-12-01", last: "2025-02-28" }, real)["bridge.net_retention"]),
  });
  const { after: figure, drivers } = await shop.explain({ metric: "bridge.churn", period: "last month" });
  expect([figure, drivers[0].dimension]).toEqual([february["bridge.churn"], "account.region"]);
});

it("shows every cohort by month, and marks the cells that are unfinished", async () => {
  const { rows, about } = await shop.query({ metrics: ["stickiness"] });
  expect(rows.map(({ period }) => period)).toEqual([
    "2024-10-01",
    "2024-11-01",
    "2024-12-01",
    "2025-01-01",
    "2025-02-01",
    "2025-03-01",
  ]);
  expect(about.display.unfinished).toEqual(rows.map(({ period }, at) => [period, 5 - at]));
  expect(rows.at(-1)).toMatchObject({
    stickiness: null,
    "stickiness.0": expect.any(Number),
    "stickiness.5": null,
  });
});

describe("who is behind a figure", () => {
  const winter = { first: "2024-12-01", last: "2025-02-28" };
  const period = "2024-12..2025-02";
  const each = (figureOf) =>
    real.flatMap((account) => (figureOf([account]) ? [[account.name, figureOf([account])]] : []));

  it.each([
    ["bridge.churn", true, (some) => movements(winter, some)["bridge.churn"]],
    ["MRR", true, (some) => movements(winter, some)["bridge.closing"]],
    ["signups", true, (some) => KINDS.activation(winter, some)["activation.signups"]],
    ["activation", true, (some) => KINDS.activation(winter, some)["activation.paid"]],
    [
      "activation.reports",
      "stalled",
      (some) =>
        KINDS.activation(winter, some)["activation.reports"] -
        KINDS.activation(winter, some)["activation.paid"],
    ],
    ["stickiness.size", true, (some) => retention(winter, some, "month", winter.first)["stickiness.size"]],
  ])("lists those behind %s (%s), largest first, and agrees with it", async (metric, behind, figureOf) => {
    const { rows, total, about } = await shop.query({ metrics: [metric], period, behind });
    const listed = rows.map((row) => Object.values(row));
    const byText = (a, b) => String(a).localeCompare(String(b));
    expect(listed.toSorted(byText)).toEqual(each(figureOf).toSorted(byText));
    expect(listed.map(([, figure]) => Math.abs(figure))).toEqual(
      listed.map(([, figure]) => Math.abs(figure)).sort((a, b) => b - a),
    );
    expect(total).toEqual({ [metric]: figureOf(real) });
    expect(about.kinds.at(-1)[1].links[0]).toBe(`https://crm.example/${encodeURIComponent(listed[0][0])}`);
  });

  it("lists only those that the asker may see", async () => {
    const hide = { rows: [{ collections: "accounts", filter: { region: "NA" } }] };
    const rows = await shop.rowsOf({ metrics: ["activation.signups"], period, behind: true }, hide);
    expect(rows.map(({ _id }) => _id).sort()).toEqual(
      real
        .filter((account) => account.region === "NA" && isIn(account.createdAt, winter))
        .map(({ name }) => name)
        .sort(),
    );
  });
});

describe("at the edges", () => {
  const at = (day) => new Date(`2025-01-${day}:00Z`);
  const edge = async (data) =>
    metricsOn(
      await freshDb({ accounts: [1, 2, 3].map((_id) => ({ _id })), ...data }),
      `collections: { steps: { fields: { who: { references: accounts } } }, plans: { fields: { who: { references: accounts } } } }
metrics:
  one: { collection: steps, filter: { step: 1 }, value: { $sum: 1 }, time: at }
  two: { collection: steps, filter: { step: 2 }, value: { $sum: 1 }, time: at }
  three: { collection: steps, filter: { step: 3 }, value: { $sum: 1 }, time: at }
  flow: { funnel: { of: accounts, steps: [one, two, three], within: 7 days } }
  MRR: { collection: plans, value: { $sum: $amount }, active: [from, until] }
  bridge: { movements: { of: accounts, metric: MRR } }`,
      { now },
    );

  it.each([
    [
      "steps at one instant",
      [
        [1, "10T10:00"],
        [2, "10T10:00"],
        [3, "10T10:00"],
      ],
      [1, 1, 1],
    ],
    [
      "a gap of exactly the window",
      [
        [1, "10T10:00"],
        [2, "17T10:00"],
      ],
      [1, 0, 0],
    ],
    [
      "steps out of order",
      [
        [1, "10T10:00"],
        [3, "11T10:00"],
        [2, "12T10:00"],
      ],
      [1, 1, 0],
    ],
    [
      "a repeated first step, which does not restart the clock",
      [
        [1, "01T10:00"],
        [1, "09T10:00"],
        [2, "10T10:00"],
      ],
      [1, 0, 0],
    ],
    [
      "two conversions of one entry",
      [
        [1, "10T10:00"],
        [2, "11T10:00"],
        [2, "12T10:00"],
      ],
      [1, 1, 0],
    ],
  ])("counts %s", async (_case, steps, counts) => {
    const { rowsOf } = await edge({ steps: steps.map(([step, day]) => ({ who: 1, step, at: at(day) })) });
    const [row] = await rowsOf({ metrics: ["flow"], period: "2025-01", grain: "month" });
    expect([row["flow.one"], row["flow.two"], row["flow.three"]]).toEqual(counts);
  });

  it.each([
    [
      "a second subscription",
      [
        [5, "01T10:00"],
        [3, "15T10:00"],
      ],
      { expansion: 3 },
    ],
    [
      "one of two cancelled",
      [
        [5, "01T10:00"],
        [3, "01T10:00", "15T10:00"],
      ],
      { contraction: -3 },
    ],
    [
      "a discount that expires",
      [
        [5, "01T10:00"],
        [-2, "01T10:00", "15T10:00"],
      ],
      { expansion: 2 },
    ],
    [
      "a trial that is wholly discounted",
      [
        [5, "01T10:00"],
        [-5, "01T10:00", "15T10:00"],
      ],
      { new: 5 },
    ],
    [
      "a free plan before",
      [
        [0, "01T10:00", "02T10:00"],
        [5, "15T10:00"],
      ],
      { new: 5 },
    ],
    [
      "a single paid hour long before",
      [
        [1, "01T10:00", "01T11:00"],
        [5, "15T10:00"],
      ],
      { reactivation: 5 },
    ],
    ["coming and going within the row", [[5, "12T10:00", "15T10:00"]], {}],
    [
      "fractions that cancel out",
      [
        [0.1, "01T10:00", "15T10:00"],
        [0.2, "02T10:00", "16T10:00"],
      ],
      { churn: -0.3 },
    ],
  ])("classifies %s", async (_case, some, moved) => {
    const { rowsOf } = await edge({
      plans: [
        { who: 2, amount: 0, from: at("01T01:00"), until: at("01T02:00") },
        ...some.map(([amount, from, until]) => ({
          who: 1,
          amount,
          from: at(from),
          until: until && at(until),
        })),
      ],
    });
    const [row] = await rowsOf({ metrics: ["bridge"], period: "2025-01-10..2025-01-20" });
    const parts = ["new", "reactivation", "expansion", "contraction", "churn"].flatMap((part) =>
      row[`bridge.${part}`] ? [[part, row[`bridge.${part}`]]] : [],
    );
    expect(Object.fromEntries(parts)).toEqual(moved);
  });

  it("is right, or withheld", async () => {
    const plan = { who: 1, amount: 5, from: at("01T10:00"), until: at("30T10:00") };
    const mended = await edge({ plans: [{ ...plan }, { ...plan, who: "1", amount: "2", until: "" }] });
    expect(await mended.rowsOf({ metrics: ["bridge.new"], period: "2025-01" })).toEqual([
      { "bridge.new": 2 },
    ]);
    expect(
      await (await edge({ plans: [{ ...plan }, { ...plan, amount: NaN }] })).errorOf({ metrics: ["bridge"] }),
    ).toContain("not a number");
    const inEuros = await edge({
      plans: [
        { ...plan, currency: "USD" },
        { ...plan, currency: "EUR" },
      ],
    });
    expect(await inEuros.rowsOf({ metrics: ["bridge"], period: "2025-01-01..2025-01-20" })).toMatchObject(
      ["EUR", "USD"].map((currency) => ({ currency, "bridge.new": plan.amount })),
    );
  });
});

it.each([
  [{ metrics: ["bridge"], by: ["tier"] }, "so that nobody changes group"],
  [{ metrics: ["activation"], filter: { at: null } }, "so that nobody changes group"],
  [{ metrics: ["activation.paid"], behind: "stalled" }, "before its last"],
  [{ metrics: ["MRR"], by: ["tier"], behind: true }, "no by or compare"],
])("refuses %j", async (input, reason) => expect(await shop.errorOf(input)).toContain(reason));

it.each([
  [{ collections: ["users"] }],
  [{ fields: ["product.events.name"] }],
  [{ fields: ["invoices.accountId"] }],
])("does not offer a funnel under %j", async (hide) =>
  expect(await shop.errorOf({ metrics: ["activation"] }, hide)).toContain("No metric named"),
);
