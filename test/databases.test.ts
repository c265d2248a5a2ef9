import { expect, it, onTestFinished } from "vitest";
import { readConfig } from "../src/config.js";
import { openDatabases } from "../src/databases.js";
import { startMango } from "./support/bot.js";
import { says, showsCount } from "./support/model.js";
import { freshDb, uriOf } from "./support/mongo.js";

const [data, state, other] = await Promise.all([freshDb(), freshDb(), freshDb()]);

async function open(env) {
  const config = await readConfig({ MONGODB_URI: uriOf(data), MANGO_STATE_URI: uriOf(state), ...env });
  const databases = await openDatabases(config, { attach: false, say: () => {} });
  onTestFinished(() => databases.close());
  return databases;
}

it("keeps what was taught about one database from another, and restores it on the way back", async () => {
  const { chat, model, vote, restart } = await startMango();
  const elsewhere = await freshDb({ orders: [{ status: "open" }] });
  await chat.command("remember Lunch is at noon.");
  model.script(showsCount("orders"), says("Three."));
  await vote(await chat.ask("How many orders?"), "up");
  await chat.command("watch hourly How many orders?");

  await restart({ env: { MONGODB_URI: uriOf(elsewhere) } });
  model.script(says("I would have to look."));
  expect((await chat.ask("How many orders?")).text).toContain("I would have to look.");
  expect(JSON.stringify(model.requests.at(-1))).not.toContain("Lunch");
  expect(await chat.command("schedules")).not.toContain("How many orders?");

  await restart();
  expect((await chat.ask("How many orders?")).text).toContain("Verified");
  expect(await chat.command("schedules")).toContain("How many orders?");
});

it("finds other databases on the same server, or where their own setting says", async () => {
  const { others } = await open({
    MANGO_DATABASES: `${data.databaseName}, billing; event-log support`,
    MONGODB_URI_EVENT_LOG: uriOf(other),
    MONGODB_URI_SUPPORT: uriOf({ databaseName: "admin" }),
    MONGODB_URI_UNLISTED: uriOf(other),
  });
  expect([...others].map(([name, db]) => [name, db.databaseName])).toEqual([
    ["billing", "billing"],
    ["event-log", other.databaseName],
    ["support", "support"],
  ]);
});

it.each([
  [{ MANGO_DATABASES: state.databaseName }, "Mango's own state database"],
  [{ MANGO_DATABASES: "copy", MONGODB_URI_COPY: uriOf(state) }, "Mango's own state database"],
  [{ MANGO_DATABASES: "copy", MONGODB_URI_COPY: uriOf(data) }, "the same as the main database"],
  [{ MANGO_DATABASES: "billing,local" }, "cannot include admin, config, local"],
  [{ MANGO_DATABASES: "billing.invoices" }, "must be names of databases"],
  [
    { MANGO_DATABASES: "billing", MONGODB_URI_BILLING: "host/billing" },
    "MONGODB_URI_BILLING must start with mongodb://",
  ],
])("refuses %o", async (env, cause) => {
  await expect(open(env)).rejects.toThrow(cause);
});
