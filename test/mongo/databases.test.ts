import { once } from "node:events";
import { connect, createServer } from "node:net";
import { MongoClient, ObjectId } from "mongodb";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn, turnOf } from "./support.js";

const count = (collection) => ({ operation: "count", collection });
const ids = [new ObjectId(), new ObjectId()];

let app;
let billing;
beforeAll(async () => {
  app = await freshDb({ accounts: ids.map((_id) => ({ _id, card: "own" })), "billing.notes": [{ a: 1 }] });
  billing = await freshDb({
    invoices: ids.map((id) => ({ tenantId: String(id), planCode: 1, card: "LEAK" })),
    plans: [{ _id: 1 }],
  });
  await billing.createCollection("recent", { viewOn: "invoices", pipeline: [] });
});
const company = (options, main = app, other = billing) =>
  toolsOn(main, { others: new Map([["billing", other]]), ...options });

describe("several databases", () => {
  it("go by qualified names in every tool, under one set of masks", async () => {
    const { tools } = company({ hide: { fields: ["invoices.card"] } });
    const call = async (name, input) => {
      const result = await tools.execute(name, input);
      expect(everythingIn(result)).not.toContain("LEAK");
      return result.data;
    };
    const collection = "billing.invoices";
    expect((await call("list_collections")).names).toEqual([
      "accounts",
      "billing.invoices",
      "billing.notes",
      "billing.plans",
      "billing.recent",
    ]);
    expect((await call("search_collections", { pattern: "inv*" })).names).toEqual([collection]);
    expect((await call("describe_collection", { collection })).samples).toHaveLength(2);
    expect((await call("describe_collection", { collection: "billing.recent" })).samples).toHaveLength(2);
    expect((await call("collection_stats")).collections).toContainEqual(
      expect.objectContaining({ name: collection, count: 2 }),
    );
    expect((await call("inspect_field", { collection, field: "tenantId" })).distinct).toBe(2);
    expect((await call("explain_query", count(collection))).collections).toMatchObject([
      { name: collection, count: 2 },
    ]);
    expect((await call("run_mql", count("billing.notes"))).rows).toEqual([{ count: 1 }]);
  });

  it("keep all else out of reach, and suggest the qualified name", async () => {
    const { run } = company();
    const unlisted = await freshDb({ secrets: [{ a: 1 }] });
    for (const name of [`${unlisted.databaseName}.secrets`, "admin.system.version", "billing.system.views"])
      expect((await run(count(name))).error).toContain("No collection named");
    expect((await run(count("invoices"))).error).toContain('Did you mean "billing.invoices"?');
  });

  it("show references that only the values give away, and never to what is hidden", async () => {
    const { database } = company();
    const overview = await database.overview();
    expect(overview).toContain("tenantId String →accounts (join by $toObjectId)");
    expect(overview).toContain("planCode Number →billing.plans");
    expect(overview).toMatch(/^The server is MongoDB \d+\.\d+\./);
    expect(await database.overview({ collections: ["accounts"] })).not.toContain("accounts");
  });

  it("refuse a name that could mean two collections, at the start or when it appears", async () => {
    const main = await freshDb({ accounts: [{ a: 1 }] });
    const { database, run, tools } = company({}, main);
    await database.checkServers();
    expect((await run(count("billing.invoices"))).success).toBe(true);
    await main.collection("billing.invoices").insertOne({ a: 1 });
    expect((await run(count("billing.invoices"))).error).toContain("could mean two collections");
    expect((await tools.execute("list_collections")).data.names).not.toContain("billing.invoices");
    const hidden = await run(count("billing.invoices"), { turn: turnOf("t", { collections: ["invoices"] }) });
    expect(hidden.error).toContain("No collection named");
    await expect(company({}, main).database.checkServers()).rejects.toThrow("could mean two collections");
  });
});

/** The same database behind a port that drops every connection until `isUp` is set. */
async function behindGate(db) {
  const sockets = [];
  const gate = {
    isUp: false,
    cut() {
      gate.isUp = false;
      for (const socket of sockets) socket.destroy();
    },
  };
  const [{ host, port }] = db.client.options.hosts;
  const server = createServer((socket) => {
    if (!gate.isUp) return socket.destroy();
    const onward = connect(port, host);
    sockets.push(socket, onward);
    for (const each of [socket, onward]) each.on("error", () => {});
    return socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = new MongoClient(
    `mongodb://127.0.0.1:${server.address().port}/?serverSelectionTimeoutMS=300`,
  );
  onTestFinished(async () => {
    await client.close();
    server.close();
  });
  return Object.assign(gate, { db: client.db(db.databaseName) });
}

describe("a server that is down", () => {
  it("costs only the questions that need it, is named, and is used again once it is back", async () => {
    const gate = await behindGate(billing);
    const { database, run, rowsOf, tools } = company({}, app, gate.db);
    const down = 'The database "billing" cannot be reached right now.';
    await database.checkServers();
    expect(await database.overview()).toContain(down);
    expect(await rowsOf(count("accounts"))).toEqual([{ count: 2 }]);
    expect((await run(count("billing.invoices"))).error).toBe(down);
    for (const name of ["list_collections", "collection_stats"]) {
      const text = (await tools.execute(name)).asText();
      expect(text).toContain("accounts");
      expect(text).toContain(down);
    }

    gate.isUp = true;
    await expect.poll(() => rowsOf(count("billing.invoices"))).toEqual([{ count: 2 }]);
    expect(await database.overview()).toContain("## billing.invoices");
    expect(await database.overview()).not.toContain(down);
  });

  it("is waited for once, and after that no read waits for it", async () => {
    const gate = await behindGate(billing);
    const { run } = company({}, app, gate.db);
    const down = 'The database "billing" cannot be reached right now.';
    expect((await run(count("billing.invoices"))).error).toBe(down);

    const connect = vi.spyOn(gate.db.client, "connect").mockReturnValue(new Promise(() => {}));
    for (const _ of [1, 2, 3]) expect((await run(count("billing.invoices"))).error).toBe(down);
    expect(connect).toHaveBeenCalledOnce();
  });

  it("is not reported to the model once it is back, if it is the only one", async () => {
    const gate = await behindGate(app);
    gate.isUp = true;
    const { database, run } = toolsOn(gate.db);
    const overview = await database.overview();
    gate.cut();
    expect((await run(count("accounts"))).error).toBe("The database cannot be reached right now.");
    gate.isUp = true;
    expect(await database.overview()).toBe(overview);
  });

  it("may be the main one", async () => {
    const gate = await behindGate(app);
    const { database, run, rowsOf } = company({}, gate.db);
    expect(await database.overview()).toContain("## billing.invoices");
    expect(await rowsOf(count("billing.invoices"))).toEqual([{ count: 2 }]);
    expect((await run(count("accounts"))).error).toContain(`"${app.databaseName}" cannot be reached`);
  });
});
