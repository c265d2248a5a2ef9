import { describe, expect, it } from "vitest";
import { z } from "zod";
import { tool } from "../../src/tools/tool.js";
import { FROM_MODEL, idIn, startChat } from "../memory/support.js";
import { calls, fails, resultsOf, runs, shows, showsCount } from "../support/model.js";

const OPEN = "How many orders are open?";
const open = { operation: "count", collection: "orders", filter: { status: "open" } };
const looks = runs({ operation: "find", collection: "orders" });
const shown = (request) => ["run_mql", { ...request, show: { title: "Result" } }];
const rate = tool({ name: "rate", description: "A rate.", input: z.object({}), handler: () => 1.1 });
const NO_KEY = { env: { ANTHROPIC_API_KEY: "" } };

it("replays every shown query with its chart while the model is down", async () => {
  const { model, ask, teach } = await startChat();
  const chart = { kind: "bar", x: "country", y: ["total"] };
  const totals = { operation: "find", collection: "orders", show: { title: "Totals", chart } };
  await teach(OPEN, [calls(["list_collections", {}]), calls(shown(open), ["run_mql", totals])]);
  model.always(fails(529));

  expect(await ask("Hi! how many orders  are **open**, please?")).toMatchObject({
    status: "answered",
    tables: [{ rows: [[2]] }, { title: "Totals", chart }],
    verified: { by: ["ann"] },
  });
  expect(model.requests).toHaveLength(3);
});

it("tells the model of a chart that cannot be drawn", async () => {
  const { model, answered } = await startChat();
  await answered(OPEN, [shows(open, { chart: { kind: "bar", x: "day", y: ["count"] } })]);
  expect(resultsOf(model.requests[1])[0].content).toMatch(/^The chart cannot be drawn: .*day/);
});

it("binds a relative date anew on each replay", async () => {
  const { db, ask, teach } = await startChat();
  await teach(OPEN, [showsCount("orders", { placedAt: { $gte: { $time: { ago: { days: 1 } } } } })]);
  await db.collection("orders").insertOne({ placedAt: new Date() });
  expect(await ask(OPEN)).toMatchObject({ tables: [{ rows: [[1]] }], verified: {} });
});

it("replays after a side query, a look at the data, or a date that the question states", async () => {
  const { ask, teach, command } = await startChat();
  await command("remember Home is FR");
  const cases = {
    "Open orders, first?": [shows(open), runs({ ...open, filter: { country: "DE" } })],
    "Open orders, second?": [looks, shows(open)],
    "Orders at home?": [looks, showsCount("orders", { country: "FR" })],
    "Orders in March 2026?": [showsCount("orders", { placedAt: { $gte: "2026-03-01", $lt: "2026-04-01" } })],
  };
  for (const [question, steps] of Object.entries(cases)) {
    await teach(question, steps);
    expect({ question, ...(await ask(question)) }).toHaveProperty("verified");
  }
});

it("does not replay a title that was read off earlier rows", async () => {
  const { ask, teach } = await startChat();
  await teach(OPEN, [looks, shows(open, { title: "Open orders, led by FR" })]);
  expect(await ask(OPEN)).toMatchObject({ verified: {}, tables: [{ title: OPEN }] });
});

it("only guides the model with an example that may not hold, or is not the whole answer", async () => {
  const { ask, teach, command, lastRequest } = await startChat({ tools: [rate] });
  const share = [{ $match: open.filter }, { $count: "n" }, { $project: { share: { $divide: ["$n", 3] } } }];
  const cases = [
    ["an earlier result", [looks, shows({ operation: "aggregate", collection: "orders", pipeline: share })]],
    ["only for that moment", [shows(open, { reusable: false })]],
    ["a fixed date", [showsCount("orders", { status: "open", placedAt: { $gte: "2026-01-01" } })]],
    ["one of its queries failed", [calls(shown(open), shown({ ...open, collection: "odrers" }))]],
    ["which I cannot find", [showsCount("orders", { status: "open", contry: "FR" })]],
    ["more than queries", [calls(["rate", {}]), shows(open)]],
    ["more queries than it shows", [calls(["run_mql", { ...open, filter: {} }], ["run_mql", open])]],
  ] as const;
  for (const [reason, steps] of cases) {
    const taught = await teach(OPEN, steps);
    expect(taught).toContain(reason);
    expect((await ask(OPEN)).text).toBe(FROM_MODEL);
    expect(lastRequest()).toMatch(/verified_examples.*"status":"open"/);
    await command(`forget ${idIn(taught)}`);
  }
});

it("does not replay one person's rows for another", async () => {
  const { ask, teach, lastRequest } = await startChat();
  const question = "How many orders are in my country?";
  expect(await teach(question, [showsCount("orders", { country: "FR" })])).toContain("person who asked");
  expect((await ask(question)).text).toBe(FROM_MODEL);
  expect(lastRequest()).toContain("derive them again");
});

it("keeps a stale value from being replayed when the model copies it from an example", async () => {
  const { ask, teach } = await startChat();
  const largest = showsCount("orders", { total: 40 });
  await teach("How many orders have the top total?", [looks, largest]);
  expect(await teach("How many orders share the top total?", [largest])).toContain("an earlier result");
  expect((await ask("How many orders share the top total?")).verified).toBeUndefined();
});

it("replays neither a follow-up nor in a thread with history, and a retry in its thread takes no replay away", async () => {
  const { ask, teach, lastRequest } = await startChat();
  await ask("Let us look at France.", "thread");
  expect(await teach(OPEN, [shows(open)], "thread")).toContain("depends on earlier messages");
  expect((await ask(OPEN)).text).toBe(FROM_MODEL);
  expect(lastRequest()).toContain("Let us look at France.");

  await teach(OPEN, [shows(open)], "another");
  await teach(OPEN, [shows(open)], "another");
  expect((await ask(OPEN, "thread")).verified).toBeUndefined();
  expect((await ask(OPEN)).verified).toBeDefined();
});

describe("when the data changes", () => {
  it.each([{ $rename: { status: "state" } }, { $set: { status: 1 } }])(
    "%j reaches the model, marked",
    async (update) => {
      const { db, ask, teach, lastRequest } = await startChat();
      await teach(OPEN, [shows(open)]);
      await db.collection("orders").updateMany({}, update);
      expect((await ask(OPEN)).text).toBe(FROM_MODEL);
      await ask("Count the open orders in France");
      expect(lastRequest()).toMatch(/It is out of date.*orders\.status/);
    },
  );

  it.each([{ status: "open" }, { status: { $in: ["open", "shipped"] } }, { status: { $ne: "open" } }])(
    "a renamed value in %j goes to the model, or else loses the badge",
    async (filter) => {
      const { db, ask, teach, reopen, lastRequest } = await startChat();
      await teach(OPEN, [showsCount("orders", filter)]);
      await db.collection("orders").updateMany({ status: "open" }, { $set: { status: "pending" } });
      expect((await ask(OPEN)).text).toBe(FROM_MODEL);
      expect(lastRequest()).toContain('"open" in orders.status, which is no longer stored');

      const reply = await (await reopen(NO_KEY)).ask(OPEN);
      expect(reply).toMatchObject({
        status: "answered",
        text: expect.stringContaining("in doubt"),
        tables: [{}],
      });
      expect(reply.verified).toBeUndefined();
    },
  );

  it.each([
    [{ status: { $regex: "^OPEN$", $options: "i" } }, { status: "pending" }],
    [{ $expr: { $eq: [{ $toUpper: "$status" }, "OPEN"] } }, { status: "pending" }],
    [{ total: 10 }, { total: 11 }],
  ])("a zero for %j goes to the model, and to the review", async (filter, $set) => {
    const { db, ask, teach, command } = await startChat();
    await teach("How many trials?", [showsCount("orders", filter)]);
    await db.collection("orders").updateMany({}, { $set });
    expect(await command("review")).toMatch(/How many trials.*no longer stored/);
    expect((await ask("How many trials?")).text).toBe(FROM_MODEL);
  });

  it("a new zero for a text that cannot be looked up goes to the model", async () => {
    const { db, ask, teach } = await startChat();
    await teach(OPEN, [showsCount("orders", { $expr: { $eq: [{ $concat: ["$status", "-"] }, "open-"] } })]);
    expect((await ask(OPEN)).verified).toBeDefined();
    await db.collection("orders").updateMany({}, { $set: { status: "pending" } });
    expect((await ask(OPEN)).text).toBe(FROM_MODEL);
  });

  it("a new warning costs the replay, and any warning the badge until it is kept", async () => {
    const { db, ask, teach, command, lastRequest } = await startChat();
    const largest = [shows({ operation: "find", collection: "orders", sort: { total: -1 }, limit: 1 })];
    await teach("Largest?", largest);
    await db
      .collection("orders")
      .insertOne({ status: "open", country: "NO", total: 40, placedAt: new Date() });
    expect((await ask("Largest?")).text).toBe(FROM_MODEL);
    expect(lastRequest()).toContain("did not have when approved");
    expect(await command("memory")).toContain("does not replay: its last replay");

    const saved = await teach("Largest?", largest);
    expect(saved).toContain("no badge while it draws a warning");
    const warned = { tables: [{ warnings: [expect.any(String)] }] };
    const reply = await ask("Largest?");
    expect([reply, reply.verified]).toMatchObject([warned, undefined]);
    expect(await command("review")).toMatch(/Largest.*draws a warning/);
    await command(`keep ${idIn(saved)}`);
    expect(await ask("Largest?")).toMatchObject({ ...warned, verified: {} });
  });

  it("one odd document among many makes a replay unsure, and its clean twin does not", async () => {
    const order = (more = {}) => ({ status: "paid", total: 1, currency: "USD", ...more });
    const { db, ask, teach, reopen } = await startChat({
      data: { orders: Array.from({ length: 3000 }, (_, n) => order({ _id: n * 2 })) },
    });
    const pipeline = [{ $match: { status: "paid" } }, { $group: { _id: null, sum: { $sum: "$total" } } }];
    await teach("Takings?", [shows({ operation: "aggregate", collection: "orders", pipeline })]);
    const keyless = await reopen(NO_KEY);
    await keyless.ask("Takings?");
    const orders = db.collection<any>("orders");
    for (const odd of [{ status: "Paid" }, { total: "500" }, { total: Number.NaN }, { currency: "JPY" }]) {
      await orders.replaceOne({ _id: 3001 }, order(odd), { upsert: true });
      expect([odd, (await ask("Takings?")).text]).toEqual([odd, FROM_MODEL]);
      const { verified, text } = await keyless.ask("Takings?");
      expect([verified, text]).toEqual([undefined, expect.stringContaining("in doubt")]);
    }
    await orders.replaceOne({ _id: 3001 }, order({ status: "unpaid", total: "n/a", currency: "JPY" }));
    expect(await keyless.ask("Takings?")).toMatchObject({
      text: "Live result of a verified query.",
      verified: {},
      tables: [{ rows: [[3000]] }],
    });
  });

  it("a value that its list never heard of goes to the model, unless the question gave the list", async () => {
    const { db, ask, teach, command, lastRequest } = await startChat();
    const listing = [showsCount("orders", { status: { $in: ["open", "shipped"] } })];
    const id = idIn(await teach("Backlog?", listing));
    await teach("Open or shipped orders?", listing);
    await db.collection("orders").insertOne({ status: "held" });
    expect((await ask("Backlog?")).text).toBe(FROM_MODEL);
    expect(lastRequest()).toContain('"held" in orders.status is new');
    expect((await ask("Open or shipped orders?")).verified).toBeDefined();
    await command(`keep ${id}`);
    expect((await ask("Backlog?")).verified).toBeDefined();
  });

  it("a field that newer documents have under another name goes to the model, and a mere new field does not", async () => {
    const { db, ask, teach, lastRequest } = await startChat();
    await teach(OPEN, [shows(open)]);
    await db.collection("orders").insertMany([{ status: "open", source: "web" }, { source: "app" }]);
    expect((await ask(OPEN)).verified).toBeDefined();
    await db.collection("orders").insertMany([{ step: "open" }, { step: "open" }]);
    expect((await ask(OPEN)).text).toBe(FROM_MODEL);
    expect(lastRequest()).toContain("orders.status seems to be called step");
  });
});

describe("notes", () => {
  const data = { orders: [{ status: "open", isTest: false, total: 5, placedAt: new Date() }] };

  it("hold back only the questions that they may be about, which one command keeps", async () => {
    const { ask, teach, command } = await startChat({ data });
    const question = "Top 5 sales of all time?";
    await teach(question, [shows({ operation: "find", collection: "orders", limit: 5 })]);
    for (const note of ["We have 5 offices", "Lunch time is noon", "Staff do not count as signups"]) {
      expect(await command(`remember ${note}`)).not.toContain("holds back");
    }
    expect((await ask(question)).verified).toBeDefined();

    for (const note of [
      "Leave out documents where isTest is true",
      "Void orders are left out",
      "Sales means paid",
    ]) {
      const saved = await command(`remember ${note}`);
      expect(saved).toContain(`holds back this verified question: “${question}”`);
      expect((await ask(question)).text).toBe(FROM_MODEL);
      expect(await command(`keep ${idIn(saved)}`)).toContain("Kept 1");
      expect((await ask(question)).verified).toBeDefined();
    }
    expect(await command("remember Sales include tax")).toMatch(
      /earlier note on the same term.*Sales means paid/,
    );
  });

  it("stop a replay until a new approval, and again once they are forgotten", async () => {
    const { ask, teach, command } = await startChat();
    await teach(OPEN, [shows(open)]);
    const note = idIn(await command("remember open includes shipped"));
    await teach(OPEN, [showsCount("orders", { status: { $in: ["open", "shipped"] } })]);
    expect(await ask(OPEN)).toMatchObject({ tables: [{ rows: [[3]] }], verified: {} });
    await command(`forget ${note}`);
    expect((await ask(OPEN)).verified).toBeUndefined();
  });

  it("are all cached with their dates up to the budget, and then chosen by relevance", async () => {
    const { model, ask, command } = await startChat({ definitions: { rules: ["A logo is an account."] } });
    await command("remember Active means an order in the last 90 days.");
    await ask("What was revenue?");
    expect(model.requests[0].system.at(-1)).toMatchObject({
      text: expect.stringMatching(/A logo is an account[^]*\d{4}-\d\d-\d\d "Active means/),
      cache_control: {},
    });

    let saved;
    for (let n = 0; n < 21; n++) saved = await command(`remember Warehouse ${n} ${"x".repeat(980)}`);
    expect(saved).toContain("over 20,000 characters");
    await ask("How many active users?");
    const request = JSON.stringify(model.requests[1]);
    expect(request).toContain("Active means");
    expect(request.match(/Warehouse/g)).toHaveLength(20);
  });
});

describe("definitions", () => {
  const defaults = (country) => ({
    collections: { orders: { defaults: { home: { filter: { country } } } } },
  });

  it("apply to a replay, which loses its badge until it is approved again", async () => {
    const first = await startChat({ definitions: defaults("FR") });
    await first.teach(OPEN, [shows(open)]);
    expect((await first.ask(OPEN)).verified).toBeDefined();

    const { chat, ask, vote } = await first.reopen({ definitions: defaults({ $ne: "NO" }) });
    const { turn, reply } = await chat.ask(OPEN, "thread");
    expect(reply).toMatchObject({
      text: expect.stringContaining("before a definition"),
      tables: [{ rows: [[2]] }],
    });
    expect(reply.verified).toBeUndefined();
    await vote(turn, "up");
    expect((await ask(OPEN)).verified).toBeDefined();
  });

  it("cost the badge when a label that is only drawn changes, but not when one is added", async () => {
    const labelled = (values) => ({
      definitions: { collections: { orders: { fields: { status: { values } } } } },
    });
    const { teach, reopen } = await startChat(labelled({ open: "due" }));
    const pipeline = [{ $group: { _id: "$status", n: { $sum: 1 } } }];
    await teach("By status?", [shows({ operation: "aggregate", collection: "orders", pipeline })]);
    const badgeWith = async (values) => (await (await reopen(labelled(values))).ask("By status?")).verified;
    expect(await badgeWith({ open: "due", shipped: "done" })).toBeDefined();
    expect(await badgeWith({ open: "done", shipped: "due" })).toBeUndefined();
  });

  it("outrank an older approval of their words, but not a newer one", async () => {
    const LARGE = "How many large orders?";
    const sum = [{ $group: { _id: null, revenue: { $sum: "$total" } } }];
    const first = await startChat();
    await first.teach("Revenue", [shows({ operation: "aggregate", collection: "orders", pipeline: sum })]);
    const id = idIn(await first.teach(LARGE, [showsCount("orders", { total: { $gt: 20 } })]));
    await first.teach(OPEN, [shows(open)]);
    const segments = { large: { filter: { total: { $gt: 30 } } }, open: { filter: open.filter } };
    const revenue = { collection: "orders", filter: { status: "shipped" }, value: { $sum: "$total" } };
    const { ask, command, lastRequest } = await first.reopen({
      definitions: { collections: { orders: { segments } }, metrics: { revenue } },
    });

    expect((await ask("Revenue")).tables[0].rows).toEqual([[40]]);
    expect((await ask(LARGE)).text).toBe(FROM_MODEL);
    expect(lastRequest()).toMatch(/It is out of date.*since been defined/);
    expect((await ask(OPEN)).verified).toBeDefined();
    await command(`keep ${id}`);
    expect((await ask(LARGE)).verified).toBeDefined();
  });

  it("hold an example back with a new rule about it", async () => {
    const first = await startChat();
    const id = idIn(await first.teach(OPEN, [shows(open)]));
    const { ask, command } = await first.reopen({ definitions: { rules: ["Open includes shipped."] } });
    expect((await ask(OPEN)).text).toBe(FROM_MODEL);
    await command(`keep ${id}`);
    expect((await ask(OPEN)).verified).toBeDefined();
  });

  it("lose an approved metric its replay when a value of its own filter is renamed", async () => {
    const metrics = {
      sales: { collection: "orders", filter: { status: "shipped" }, value: { $sum: "$total" } },
    };
    const { db, chat, ask, vote } = await startChat({ definitions: { metrics } });
    await vote((await chat.ask("Sales", "thread")).turn, "up");
    expect((await ask("Sales")).verified).toBeDefined();
    await db.collection("orders").updateMany({}, { $set: { status: "sent" } });
    expect((await ask("Sales")).text).toBe(FROM_MODEL);
  });

  it("answer a metric question with no model, until it has a thumbs-down or a thread", async () => {
    const metrics = (value) => ({
      metrics: { revenue: { collection: "orders", value: { $sum: value }, time: "placedAt" } },
    });
    const { model, chat, ask, vote, reopen } = await startChat({ definitions: metrics("$total") });
    const { turn, reply } = await chat.ask("What was revenue?", "thread");
    expect(reply.tables[0].rows).toEqual([[75]]);
    expect(reply.verified).toBeUndefined();
    await vote(turn, "up");
    expect((await ask("What was revenue?")).verified).toBeDefined();
    const redefined = await (await reopen({ definitions: metrics(1) })).ask("What was revenue?");
    expect([redefined.tables[0].rows, redefined.verified]).toEqual([[[3]], undefined]);
    expect(model.requests).toHaveLength(0);

    expect((await ask("Revenue by country", "thread")).text).toBe(FROM_MODEL);
    await vote(turn, "down");
    expect((await ask("What was revenue?")).text).toBe(FROM_MODEL);
  });
});

describe("a verified pattern", () => {
  const order = (country, day) => ({ country, placedAt: new Date(day) });
  const orders = [
    order("Norway", "2025-05-01"),
    order("Chile", "2024-05-01"),
    order("Chile", "2024-12-31"),
    order("Chile", "2025-01-01"),
    order("Peru", "2025-05-01"),
    order("PERU", "2025-05-01"),
  ];
  const about = (what) => `How many orders from ${what}?`;
  async function taught() {
    const chat = await startChat({ data: { orders } });
    const filter = { country: "Norway", placedAt: { $gte: "2025-01-01", $lt: "2026-01-01" } };
    const steps = [shows({ ...open, filter }, { title: "Orders from Norway in 2025" })];
    return { ...chat, approval: await chat.teach(about("Norway in 2025"), steps) };
  }

  it("answers for other stored values, and leaves anything else to the model", async () => {
    const { ask, approval, command } = await taught();
    expect(approval).toContain("can vary: “Norway”, “2025”");
    expect(await ask(about("chile in 2024"))).toMatchObject({
      text: expect.stringContaining("Chile, 2024"),
      tables: [{ title: "Orders from Chile in 2024", rows: [[2]] }],
      verified: { by: ["ann"] },
    });
    for (const what of ["Chile and Norway in 2024", "Chile last week", "Mali in 2025", "Peru in 2025"]) {
      expect({ what, ...(await ask(about(what))) }).toMatchObject({ what, text: FROM_MODEL });
    }
    await command("remember Chile includes Easter Island");
    expect((await ask(about("Chile in 2024"))).text).toBe(FROM_MODEL);
    expect((await ask(about("Norway in 2025"))).verified).toBeDefined();
  });

  it("is not filled in where the rest of its query belongs to the old value", async () => {
    const [at, deletedAt] = [new Date("2025-05-01"), null];
    const { ask, teach } = await startChat({
      data: {
        deals: [
          { stage: "won", signedAt: at, closedAt: at, land: "Guam", currency: "USD", total: 1, deletedAt },
          { stage: "lost", closedAt: at, endedAt: at, land: "Japan", currency: "JPY", total: 2, deletedAt },
          { stage: "lost", closedAt: at, endedAt: null, land: "Palau", currency: "USD", total: 3, deletedAt },
        ],
      },
    });
    const count = (filter) => showsCount("deals", { stage: "won", ...filter });
    const dollars = ($match) =>
      shows(
        {
          operation: "aggregate",
          collection: "deals",
          pipeline: [{ $match }, { $group: { _id: null, n: { $sum: "$total" } } }],
        },
        { formats: { n: "USD" } },
      );
    const cases = [
      ["Deals won so far", count({ endedAt: null }), "Deals lost so far", false],
      ["Deals won in 2025", count({ signedAt: { $period: "2025" } }), "Deals lost in 2025", false],
      ["Won during 2025", count({ closedAt: { $period: "2025" }, deletedAt }), "Lost during 2025", true],
      ["Value in USD", dollars({ currency: "USD" }), "Value in JPY", false],
      ["Value of Guam", dollars({ land: "Guam" }), "Value of Japan", false],
      ["Worth of Guam", dollars({ land: "Guam" }), "Worth of Palau", true],
    ] as const;
    for (const [question, step, asked, replays] of cases) {
      expect(await teach(question, [step])).toContain("can vary");
      expect([asked, (await ask(asked)).text !== FROM_MODEL]).toEqual([asked, replays]);
    }
  });

  it("stops for every value while a correction awaits a ruling, and once it is adopted", async () => {
    const { ask, teach, command } = await taught();
    await ask(about("Chile in 2024"), "thread");
    const offer = await teach(
      "That includes later ones",
      [showsCount("orders", { country: "Chile" })],
      "thread",
    );
    expect((await ask(about("Norway in 2024"))).text).toBe(FROM_MODEL);
    expect(await command(`adopt ${idIn(offer)}`)).toContain("is withdrawn");
    expect((await ask(about("Norway in 2025"))).text).toBe(FROM_MODEL);
    expect(await ask(about("Chile in 2024"))).toMatchObject({ verified: {}, tables: [{ rows: [[3]] }] });
  });

  it("stops for every value after a thumbs-down on one", async () => {
    const { chat, ask, vote, command } = await taught();
    await vote((await chat.ask(about("Chile in 2024"), "first")).turn, "up");
    const withdrawn = await vote((await chat.ask(about("Chile in 2025"), "second")).turn, "down");
    expect((await ask(about("Norway in 2024"))).text).toBe(FROM_MODEL);
    await command(`keep ${idIn(withdrawn)}`);
    expect((await ask(about("Norway in 2025"))).verified).toBeDefined();
  });
});
