import { once } from "node:events";
import { createServer } from "node:net";
import { MongoClient, ObjectId } from "mongodb";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { checkDefinitions } from "../../src/onboarding/check-definitions.js";
import { checkRowFilters } from "../../src/onboarding/check-rows.js";
import { draftDefinitions } from "../../src/onboarding/draft/draft.js";
import { metricsOn } from "../metrics/support.js";
import { freshDb } from "../support/mongo.js";

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const accounts = times(30, (at) => ({
  _id: new ObjectId(),
  status: (at % 3) + 1,
  region: at % 2 ? "EMEA" : "NA",
  createdAt: new Date(1.7e12 + at * 1e7),
  ...(at < 3 && { isTest: true }),
}));
const invoices = times(60, (at) => ({
  tenantId: String(accounts[at % 30]._id),
  accountId: new ObjectId(),
  productSku: `P${at % 4}`,
  totalCents: 1000 + at,
  issuedAt: 1_700_000_000 + at * 9000,
  "odd: #name\n.x": 1,
  "paid, at: #1": 1_700_000_000_000 + at,
  salaryCents: 5 * at,
}));
const [db, billing] = await Promise.all([
  freshDb({
    accounts,
    products: times(4, (at) => ({ sku: `P${at}` })),
    payroll: [{ accountId: accounts[9]._id }],
    empty: [],
  }),
  freshDb({ invoices }),
]);
await db.createCollection("emea", { viewOn: "accounts", pipeline: [{ $match: { region: "EMEA" } }] });
const on = (definitions, hide) =>
  metricsOn(db, definitions, { others: new Map([["billing", billing]]), hide });
const check = async (definitions, hide) =>
  (await checkDefinitions(on(definitions, hide).database)).findings.map(
    ({ isBroken, subject, problem }) => `${isBroken ? "BROKEN " : ""}${subject}: ${problem}`,
  );

describe("mango init", () => {
  it("drafts what the data bears out, and nothing that changes a result", async () => {
    const draft = await draftDefinitions(on("").database);
    const { collections, metrics } = parseDefinitions(draft);
    expect(Object.fromEntries(collections.get("billing.invoices").fields)).toEqual({
      tenantId: { reference: { collection: "accounts", field: "_id", as: "account", inherit: false } },
      productSku: { reference: { collection: "products", field: "sku", as: "product", inherit: false } },
      issuedAt: { stored: "unix_seconds" },
      "paid, at: #1": { stored: "unix_ms" },
      total: { expression: { $divide: ["$totalCents", 100] } },
      salary: { expression: { $divide: ["$salaryCents", 100] } },
    });
    expect([metrics.size, collections.get("accounts").defaults]).toEqual([0, []]);
    expect(await check(draft)).toEqual([]);
  });

  it("makes guesses that work when they are uncommented", async () => {
    const edited = (await draftDefinitions(on("").database)).replaceAll(/^( *)# /gm, "$1");
    expect(await check(edited)).toEqual([
      expect.stringMatching(/^view emea: It bypasses the defaults of accounts/),
    ]);
    const real = invoices.filter((_, at) => at % 30 >= 3);
    expect(await on(edited).rowsOf({ metrics: ["invoices", "invoices_total"] })).toEqual([
      { invoices: 54, invoices_total: real.reduce((sum, { totalCents }) => sum + totalCents, 0) / 100 },
    ]);
  });

  describe("on data with traps", async () => {
    const day = (at) => String((at % 28) + 1).padStart(2, "0");
    const tricky = await freshDb({
      charges: times(2000, (at) => ({
        livemode: at % 10 > 0,
        // One is in yen, which a sample is likely to miss.
        currency: at === 1001 ? "JPY" : at % 2 ? "USD" : "EUR",
        amountCents: 500,
        created: `${day(at)}/03/2025`,
        due: `0${(at % 9) + 1}/03/2025`,
      })),
      orders: times(30, (at) => ({
        skus: [`P${at % 4}`, "P0"],
        tags: [`t${at % 3}`],
        seats: at % 3,
        ordersStatusId: at % 2,
        env: at % 5 ? "production" : "sandbox",
        isDemo: at % 6 ? "N" : "Y",
        placedAt: `2025-03-${day(at)}T10:00:00-05:00`,
      })),
      products: times(4, (at) => ({ sku: `P${at}`, title: `Thing ${at}`, currency: "JPY", priceCents: 300 })),
      tags: times(3, (at) => ({ slug: `t${at}`, name: `Tag ${at}` })),
      seats: times(3, (_id) => ({ _id })),
      orders_status: times(2, (_id) => ({ _id })),
      rates: times(9, (at) => ({
        code: ["USD", "EUR", "JPY"][at % 3],
        month: new Date(Date.UTC(2025, at / 3)),
        usd: 1 + at / 10,
      })),
      stock: times(12, (at) => ({ countedOn: new Date(Date.UTC(2025, 0, 1 + (at % 3))), onHand: 100 + at })),
    });
    const draft = await draftDefinitions(metricsOn(tricky, "").database);
    const edited = draft.replaceAll(/^( *)# /gm, "$1");
    const [asPrinted, uncommented] = [draft, edited].map((text) => parseDefinitions(text));
    const fieldsOf = (name, { collections } = asPrinted) => Object.fromEntries(collections.get(name).fields);
    const figure = async (name, more = {}) =>
      (await metricsOn(tricky, edited).rowsOf({ metrics: [name], ...more }))[0][name];

    it("leaves out test data, however it is marked, and dates by text", async () => {
      expect(await figure("charges", { period: "2025-03" })).toBe(1800);
      expect(await figure("orders", { period: "2025-03" })).toBe(20);
      expect(fieldsOf("charges")).toMatchObject({ created: { stored: { text: "%d/%m/%Y" } } });
      expect(fieldsOf("charges").due?.stored).toBeUndefined();
    });

    it("never divides yen by 100", async () => {
      expect([await figure("charges_amount_jpy"), await figure("charges_amount_usd")]).toEqual([
        500,
        999 * 5,
      ]);
      expect(await figure("products_price")).toBe(1200);
      expect(fieldsOf("charges", uncommented)).not.toHaveProperty("amount");
    });

    it("finds lists of other keys than _id, and takes no count for a key", () => {
      const { skus, tags, seats, ordersStatusId } = fieldsOf("orders");
      expect([skus.reference, tags.reference, seats?.reference, ordersStatusId.reference]).toMatchObject([
        { collection: "products", field: "sku" },
        { collection: "tags", field: "slug" },
        undefined,
        { as: "orders_status" },
      ]);
    });

    it("drafts labels, and suggests dated rates and snapshots only in comments", () => {
      expect(["products", "tags", "orders"].map((name) => asPrinted.collections.get(name).label)).toEqual([
        "title",
        "name",
        undefined,
      ]);
      expect([fieldsOf("charges").currency?.reference, asPrinted.metrics.size]).toEqual([undefined, 0]);
      expect(fieldsOf("charges", uncommented).currency.reference).toMatchObject({
        field: "code",
        as: "rate",
        asOf: { at: "created", from: "month" },
      });
      expect(uncommented.metrics.get("stock_on_hand")).toMatchObject({ snapshot: "countedOn" });
    });
  });

  it("names nothing that is hidden", async () => {
    const hide = {
      collections: ["payroll", "products"],
      fields: ["*.salaryCents", "accounts.isTest", "accounts.region"],
    };
    const draft = await draftDefinitions(on("", hide).database);
    expect(draft).toContain("references: accounts");
    expect(draft).not.toMatch(/payroll|products|salary|[tT]est|region/);
  });
});

describe("mango check", () => {
  const inAccounts = (definition) => ({ collections: { accounts: definition } });
  const inInvoices = (fields) => ({ collections: { "billing.invoices": { fields } } });
  const count = { collection: "accounts", value: { $sum: 1 } };

  it.each([
    [
      { collections: { acounts: {} } },
      /^BROKEN acounts: There is no such collection. Did you mean "accounts"/,
    ],
    [
      inAccounts({ fields: { regoin: { description: "x" } } }),
      /^accounts.regoin: No document has this field. Did you mean "region"/,
    ],
    [
      inAccounts({ fields: { status: { values: { 1: "trial", 2: "active" } } } }),
      /^accounts.status: Stored codes have no label: 3\./,
    ],
    [inAccounts({ segments: { s: { filter: { region: "Mars" } } } }), /^segment s of accounts: No document/],
    [
      inAccounts({ defaults: { d: { filter: { createdAt: { $period: "soon" } } } } }),
      /^BROKEN default d: .*\$period/,
    ],
    [inAccounts({ fields: { x: { expression: { $divide: ["$region", 2] } } } }), /^BROKEN accounts.x: /],
    [inInvoices({ accountId: { references: "accounts" } }), /accountId: Only 0 of 60 sampled keys match/],
    [
      inInvoices({ issuedAt: { stored: "unix_ms" } }),
      /^BROKEN billing.invoices.issuedAt: .*stored: unix_seconds/,
    ],
    [{ metrics: { m: { ...count, time: "madeAt" } } }, /^BROKEN metric m: .*"madeAt"/],
    [{ metrics: { m: { ...count, dimensions: ["regio"] } } }, /^BROKEN metric m by regio: /],
    [
      { metrics: { m: { ...count, collection: "billing.invoices", time: "issuedAt" } } },
      /^BROKEN metric m: .*stored: unix_seconds/,
    ],
    [
      { metrics: { m: { ...count, synonyms: ["N"] }, n: count } },
      /^metrics m and n: They share the name "n"/,
    ],
  ])("reports fault %#", async (definitions, finding) => {
    expect(await check(definitions)).toContainEqual(expect.stringMatching(finding));
  });

  it("reads only the newest documents of a large collection, and follows their references to any", async () => {
    const sales = times(40, (at) => ({
      _id: at,
      shop: 0,
      total: at === 3 ? "many" : 1,
      at: new Date(1.7e12),
    }));
    const large = await freshDb({ sales, shops: times(40, (_id) => ({ _id, city: "Oslo" })) });
    const { database } = metricsOn(large, {
      collections: { sales: { fields: { shop: { references: "shops" } } }, shops: {} },
      metrics: {
        sold: { collection: "sales", value: { $sum: "$total" }, time: "at", dimensions: ["shop.city"] },
        doubled: { formula: "2 * sold" },
      },
    });
    const steps = [];
    const recent = await checkDefinitions(database, { newest: 10, onProgress: (step) => steps.push(step) });
    expect(recent).toEqual({ findings: [], partial: ["sales", "shops"] });
    expect(steps).toEqual(["sales", "shops", "metric sold", "metric doubled"]);
    expect((await checkDefinitions(database)).findings).toMatchObject([
      { isBroken: true, problem: expect.stringMatching(/No figure.*total/), at: ["metrics", "sold"] },
      { isBroken: true, problem: "As for metric sold." },
    ]);
  });

  it("takes no fault from a document that a large collection's default leaves out", async () => {
    const shops = times(40, (_id) => ({ _id, isTest: _id === 0 }));
    const large = await freshDb({
      shops,
      sales: shops.map(({ _id }) => ({ shop: _id, total: _id || "many" })).reverse(),
    });
    const { database } = metricsOn(large, {
      collections: {
        shops: { defaults: { real: { filter: { isTest: false } } } },
        sales: { fields: { shop: { references: "shops", inherit: true } } },
      },
      metrics: { sold: { collection: "sales", value: { $sum: "$total" } } },
    });
    expect((await checkDefinitions(database, { newest: 10 })).findings).toEqual([]);
  });

  it.each([
    ["accounts", { regoin: { $ne: "NA" } }, true, /"regoin".*"region".*show more/],
    ["accounts", { territory: { $ne: "NA" } }, true, /territory: No document.*lets every row through/],
    ["accounts", { region: "NA", deletedAt: null }, false, /deletedAt: No document/],
    ["acounts", { region: "NA" }, true, /"acounts" matches no collection/],
  ])("reports a row filter on %s of %j", async (collections, filter, isBroken, problem) => {
    const none = { collections: [], fields: [] };
    const channels = { C1: { hide: none, reveal: none, rows: [{ collections, filter }] } };
    const findings = await checkRowFilters({
      ...on(""),
      access: { hide: { ...none, rows: [] }, channels, groups: {} },
    });
    expect(findings).toContainEqual({
      isBroken,
      subject: "Policy of channel C1",
      problem: expect.stringMatching(problem),
    });
  });

  it("goes on past a database that is down", async () => {
    const refusing = createServer((socket) => socket.destroy());
    await once(refusing.listen(0, "127.0.0.1"), "listening");
    const client = new MongoClient(`mongodb://127.0.0.1:${refusing.address().port}`, {
      serverSelectionTimeoutMS: 50,
    });
    onTestFinished(() => client.close().then(() => void refusing.close()));
    const definitions = {
      collections: { "billing.invoices": {}, accounts: { fields: { status: { values: { 1: "trial" } } } } },
      metrics: { m: { ...count, collection: "billing.invoices" } },
    };
    const { findings } = await checkDefinitions(
      metricsOn(db, definitions, { others: new Map([["billing", client.db("billing")]]) }).database,
    );
    expect(findings.map(({ subject, problem }) => `${subject}: ${problem}`)).toEqual([
      expect.stringMatching(/^billing.invoices: .*"billing" cannot be reached/),
      expect.stringMatching(/^accounts.status: Stored codes/),
      expect.stringMatching(/^metric m: .*"billing" cannot be reached/),
    ]);
  });

  it("prints no code of a hidden field", async () => {
    const definitions = inAccounts({ fields: { region: { values: { NA: "America" } } } });
    expect((await check(definitions)).join()).toContain("EMEA");
    expect(await check(definitions, { fields: ["accounts.region"] })).toEqual([]);
  });
});
