import { mkdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pino } from "pino";
import { expect, it } from "vitest";
import { readConfig } from "../../src/config.js";
import { gate, scratchFile, scratchFolder, startMango, startWorld } from "../support/bot.js";
import { callMango } from "../support/command.js";
import { says, showsCount } from "../support/model.js";

/** Definitions under which only the orders of this status count. */
const only = (
  status,
) => `collections: { orders: { defaults: { ${status}: { filter: { status: ${status} } } } } }
metrics: { revenue: { collection: orders, value: { $sum: $total } } }`;
const inForce = ({ core }) =>
  core.live.current.database.definitions.collections.get("orders")?.defaults[0].name;

function recordingLogger() {
  const lines: string[] = [];
  return { lines, logger: pino({}, { write: (line) => void lines.push(JSON.parse(line).msg) }) };
}

it("applies an edit, also as a ConfigMap makes it, while a turn keeps the definitions that it began with", async () => {
  const folder = await scratchFolder();
  const mount = async (status) => {
    await mkdir(join(folder, status));
    await writeFile(join(folder, status, "mango.yml"), only(status));
    await symlink(status, join(folder, "..next"));
    await rename(join(folder, "..next"), join(folder, "..data"));
  };
  await mount("open");
  await symlink("..data/mango.yml", join(folder, "mango.yml"));
  const mango = await startMango({ env: { MANGO_DEFINITIONS: join(folder, "mango.yml") } });
  const { chat, model } = mango;
  const step = gate();
  model.script(step.hold(showsCount("orders")), says("Counted."));
  const begun = chat.mention("Count the orders for me");
  await expect.poll(() => model.requests).toHaveLength(1);

  await mount("shipped");
  await expect.poll(() => inForce(mango)).toBe("shipped");
  step.open();

  expect((await chat.answerTo(begun)).text).toMatch(/Result: 2\nThe default "open"/);
  expect((await chat.ask("revenue")).text).toMatch(/\b40\b/);
});

it("keeps the last good definitions over a broken, empty or missing file, and says so until it is mended", async () => {
  const [file, { lines, logger }] = [await scratchFile("mango.yml", only("open")), recordingLogger()];
  const access = (chat) => ({
    channels: { [chat.channels.other]: { hide: { fields: ["orders.country"] } } },
  });
  const mango = await startMango({ env: { MANGO_DEFINITIONS: file }, logger, access });
  const { chat } = mango;

  for (const [text, cause] of [
    ["metrcs: {}", "line 1"],
    ["# soon\n", "is empty"],
    [undefined, "Cannot read"],
  ]) {
    await (text ? writeFile(file, text) : rm(file));
    await expect.poll(() => lines.filter((line) => line.includes(cause))).toHaveLength(1);
    expect(await chat.command("metrics")).toMatch(new RegExp(`revenue[^]*last good definitions.*${cause}`));
    expect(await chat.command("metrics", { channel: chat.channels.other })).toMatch(
      /in force\. Whoever runs/,
    );
    expect(inForce(mango)).toBe("open");
  }
  await writeFile(file, only("open"));
  await expect.poll(() => chat.command("metrics")).not.toContain("last good");
});

it("refuses an edit under which a policy would show more than was meant", async () => {
  const file = await scratchFile("mango.yml", "confirmed: [Shipped]");
  const access = { rows: { orders: { status: { $ne: "Shipped" } } } };
  const { chat, core } = await startMango({ env: { MANGO_DEFINITIONS: file }, access });
  await writeFile(file, only("open"));
  await expect.poll(() => core.live.fault?.cause).toContain("Shipped");
  expect(core.live.current.database.definitions.confirmed).toEqual(["Shipped"]);
  expect(await chat.command("metrics")).not.toContain("Shipped");
});

it("keeps its samples over an edit, but none that a row filter chose", async () => {
  const data = {
    accounts: [
      { _id: 1, region: "EMEA" },
      { _id: 2, region: "NA" },
    ],
    notes: [
      { owner: 1, ours: true },
      { owner: 2, theirs: true },
    ],
  };
  const file = await scratchFile("mango.yml", "{}");
  const { core, db } = await startMango({ data, env: { MANGO_DEFINITIONS: file } });
  const hide = {
    rows: [
      { collections: "accounts", filter: { region: "EMEA" } },
      { collections: "notes", filter: { _id: { $exists: true } } },
    ],
  };
  const paths = (policy?) => core.live.current.database.fieldPaths("notes", policy);
  expect([await paths(), await paths(hide)]).toEqual(Array(2).fill(expect.arrayContaining(["theirs"])));
  await db.collection("notes").updateMany({}, { $set: { unsampled: true } });

  await writeFile(file, "collections: { notes: { fields: { owner: { references: accounts } } } }");
  await expect.poll(() => core.live.current.database.definitions.collections.size).toBe(1);

  expect(await paths()).not.toContain("unsampled");
  expect(await paths(hide)).not.toContain("theirs");
});

it("agrees among replicas on the file first seen latest, and drops one that no running bot has", async () => {
  const [mine, theirs] = await Promise.all(
    ["open", "shipped"].map((each) => scratchFile("mango.yml", only(each))),
  );
  const { lines, logger } = recordingLogger();
  const first = await startMango({ env: { MANGO_DEFINITIONS: mine }, logger });
  const second = await first.replica({ env: { MANGO_DEFINITIONS: theirs } });
  // The older file gains nothing by a bot that starts later with it.
  const late = await first.replica({ env: { MANGO_DEFINITIONS: mine } });
  const bare = await first.replica();
  expect([second, late, bare].map(inForce)).toEqual(["shipped", "shipped", "shipped"]);
  const allFollow = (status) =>
    expect.poll(() => [first, late, bare].map(inForce)).toEqual([status, status, status]);
  await allFollow("shipped");
  expect(lines.filter((line) => line.includes("Following another replica"))).toHaveLength(1);

  await writeFile(theirs, only("open"));
  await allFollow("open");
  await writeFile(theirs, only("lost"));
  await allFollow("lost");
  await second.stop();
  await allFollow("open");

  const killed = { hash: "x", text: only("killed"), firstSeenAt: new Date(2 ** 42), renewedAt: new Date() };
  const { insertedId } = await first.state.collection("definitions").insertOne(killed);
  await allFollow("killed");
  const renewedAt = new Date(Date.now() - 9000);
  await first.state.collection("definitions").updateOne({ _id: insertedId }, { $set: { renewedAt } });
  await allFollow("open");
});

it("refuses an empty file at start-up, except in mango init", async () => {
  const MANGO_DEFINITIONS = await scratchFile("mango.yml", "\uFEFF---\r\n \r\n");
  await expect(readConfig({ MANGO_DEFINITIONS })).rejects.toThrow("is empty");
  const { env } = await startWorld();
  const drafted = await callMango(["init"], {
    cwd: await scratchFolder(),
    env: { ...env, MANGO_DEFINITIONS },
  });
  expect(drafted).toMatchObject({ status: 0, stdout: expect.stringContaining("orders") });
});
