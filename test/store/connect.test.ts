import { once } from "node:events";
import { createServer } from "node:net";
import { inspect } from "node:util";
import { MongoClient, MongoServerError } from "mongodb";
import { MongoMemoryServer } from "mongodb-memory-server-core";
import { afterAll, describe, expect, it } from "vitest";
import { MangoError } from "../../src/base/errors.js";
import { connect, databaseNameOf, isSameDatabase, isUnreachable } from "../../src/store/connect.js";
import { findMongod } from "../../src/store/mongod-binary.js";
import { freshDb, uriOf } from "../support/mongo.js";

const guarded = await MongoMemoryServer.create({
  binary: { systemBinary: await findMongod(console.error) },
  instance: { launchTimeout: 60_000 },
  auth: {
    enable: true,
    extraUsers: [
      { database: "shop", createUser: "reader", pwd: "hunter2", roles: [{ role: "read", db: "shop" }] },
    ],
  },
});
const { port } = guarded.instanceInfo;
afterAll(() => guarded.stop());

async function failureOf(uri) {
  const error = await connect(uri, "MONGODB_URI").catch((thrown) => thrown);
  expect(error).toBeInstanceOf(MangoError);
  expect(error.message).toMatch(/^[^\n]*MONGODB_URI[^\n]*\.$/);
  expect(inspect(error, { depth: 10 })).not.toContain("hunter");
  return error;
}

async function listen({ onTestFinished }, onConnection) {
  const server = createServer(onConnection).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { server, host: `127.0.0.1:${server.address().port}` };
}

describe.concurrent("connect", () => {
  const quickly = "serverSelectionTimeoutMS=500";

  it.each([
    ["postgres://me:hunter2@127.0.0.1/shop", "start it with mongodb://"],
    ["mongodb://me:hunter2", "check its host"],
    ["mongodb://me:hunter2%@127.0.0.1/shop", "percent-encode"],
    ["mongodb://me:hunter/2@127.0.0.1/shop", "percent-encode"],
    ["mongodb://me:hunter2@127.0.0.1/shop?hunter=2", "check its options"],
    [`mongodb://reader:hunter3@127.0.0.1:${port}/shop`, "rejected the user name or password"],
    [`mongodb://127.0.0.1:${port}/shop`, "needs a user name and password"],
    [`mongodb://reader:hunter2@127.0.0.1:${port}/shop?tls=true&${quickly}`, "Could not set up TLS"],
    [`mongodb://127.0.0.1:${port}/shop?tls=true&tlsCAFile=/no/such.pem`, "Could not read a TLS file"],
  ])("explains %s", async (uri, cause) => {
    expect((await failureOf(uri)).message).toContain(cause);
  });

  it("names a server that is down, but not a host cut from a password", async (test) => {
    const { server, host } = await listen(test, () => {});
    await once(server.close(), "close");

    const error = await failureOf(`mongodb://me:hunter2@${host}/shop?${quickly}`);
    expect(error.message).toBe(
      `Could not reach MongoDB at ${host} (it refused the connection); check MONGODB_URI.`,
    );
    expect(isUnreachable(error)).toBe(true);

    const stray = await failureOf(`mongodb://me:hunter@${host}/2@127.0.0.1?${quickly}`);
    expect(inspect(stray)).not.toContain(host);
  });

  it("gives up on a server that never answers", async (test) => {
    const { host } = await listen(test, (socket) => socket.resume());
    expect((await failureOf(`mongodb://${host}/shop`)).message).toContain("did not answer in time");
  });
});

it.each([
  ["mongodb://a:1,b:2/shop?replicaSet=rs", "shop"],
  ["mongodb+srv://me:p%2Fw@cluster.example/caf%C3%A9", "café"],
  ["mongodb://%2Ftmp%2Fmongo.sock/test", "test"],
  ["mongodb://host/?authSource=admin", undefined],
  ["mongodb://host?tlsCAFile=/etc/ca.pem", undefined],
  ["mongodb://me:pass/word@host", undefined],
  ["nonsense", undefined],
])("reads the database of %s", (uri, name) => {
  expect(databaseNameOf(uri)).toBe(name);
});

it("knows a database under another spelling, with only the read role", async () => {
  const clients = await Promise.all(
    [
      `mongodb://reader:hunter2@127.0.0.1:${port}/shop`,
      `mongodb://reader:hunter2@localhost:${port}/shop`,
      uriOf(await freshDb()),
    ].map((uri) => connect(uri, "URI")),
  );
  const [byAddress, byName, elsewhere] = clients;

  expect(await isSameDatabase(byAddress.db("shop"), byName.db("shop"))).toBe(true);
  expect(await isSameDatabase(byAddress.db("shop"), byName.db("state"))).toBe(false);
  expect(await isSameDatabase(byAddress.db("shop"), elsewhere.db("shop"))).toBe(false);
  await Promise.all(clients.map((client) => client.close()));
});

it("tells an outage from a fault that a retry would repeat", async () => {
  const db = await freshDb();
  const badQuery = await db.command({ noSuchCommand: 1 }).catch((error) => error);
  const steppedDown = new MongoServerError({ code: 189, message: "stepped down" });
  const lost = new MongoClient(`${uriOf(db)}?replicaSet=missing&serverSelectionTimeoutMS=50`);
  const noServer = await lost.connect().catch((error) => error);
  const circular = new Error("circular");
  circular.cause = circular;

  expect(
    [steppedDown, new Error("wrapped", { cause: steppedDown }), noServer].map(isUnreachable),
  ).not.toContain(false);
  expect([badQuery, circular, { code: 189 }, undefined].map(isUnreachable)).not.toContain(true);
});
