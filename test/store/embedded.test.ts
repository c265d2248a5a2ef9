import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { MongoClient } from "mongodb";
import { afterAll, describe, expect, it } from "vitest";
import { MangoError } from "../../src/base/errors.js";
import { connect } from "../../src/store/connect.js";
import { openEmbedded } from "../../src/store/embedded.js";

const root = await mkdtemp(join(tmpdir(), "mango-embedded-"));
afterAll(() => rm(root, { recursive: true, force: true }));

const ownerFile = (dataDir) => join(dataDir, "mongodb", "owner.json");

async function open({ onTestFinished }, dataDir, attach, say = (_line) => {}, more = {}) {
  const embedded = await openEmbedded(dataDir, { attach, say, ...more });
  onTestFinished(() => embedded.close());
  return embedded;
}

async function withState(uri, action) {
  const client = await connect(uri, "URI");
  return action(client.db("state")).finally(() => client.close());
}

const eventsAt = (uri) => withState(uri, (db) => db.collection("events").distinct("name"));
const record = (uri, name) => withState(uri, (db) => db.collection("events").insertOne({ name }));
const admin = (uri, command) => withState(uri, (db) => db.admin().command(command));

async function startOwner({ onTestFinished }, dataDir) {
  const script = fileURLToPath(new URL("./owner-process.ts", import.meta.url));
  const owner = spawn(process.execPath, ["--import", "tsx", script, "start", dataDir], {
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void owner.kill("SIGKILL"));
  const [line] = await once(owner.stdout, "data");
  return { owner, uri: String(line).trim() };
}

describe.concurrent("the embedded mongod", () => {
  it("is private, is shared by opens at the same instant, and keeps its data", async (test) => {
    const dataDir = join(root, "new", "folder");
    const opens = await Promise.all([1, 2, 3].map(() => open(test, dataDir, true)));
    const { uri } = opens[0];

    const passwordFile = join(dataDir, "mongodb", "password");
    const { hostname, host, password } = new URL(uri);
    expect([hostname, password]).toEqual(["127.0.0.1", await readFile(passwordFile, "utf8")]);
    expect((await stat(passwordFile)).mode & 0o777).toBe(0o600);
    const stranger = new MongoClient(`mongodb://${host}/`);
    test.onTestFinished(() => stranger.close());
    const refused = { codeName: "Unauthorized" };
    await expect(stranger.db("state").collection("events").findOne()).rejects.toMatchObject(refused);
    const firstUser = { createUser: "ann", pwd: "ann", roles: ["root"] };
    await expect(stranger.db("admin").command(firstUser)).rejects.toMatchObject(refused);
    expect(opens.map((each) => each.uri)).toEqual([uri, uri, uri]);
    expect((await stat(dataDir)).mode & 0o777).toBe(0o700);
    expect((await admin(uri, { getCmdLineOpts: 1 })).parsed.net.bindIp).toBe("127.0.0.1");
    await expect(open(test, dataDir, false)).rejects.toThrow(`pid ${process.pid}`);

    await Promise.all([opens[0].close(), opens[0].close(), opens[1].close()]);
    await record(uri, "last");
    // A folder of an earlier release has no password.
    await rm(passwordFile);
    const [, again] = await Promise.all([opens[2].close(), open(test, dataDir, false)]);
    expect(new URL(again.uri).password).toHaveLength(64);
    expect(await eventsAt(again.uri)).toEqual(["last"]);
  });

  it("lets a command attach to a bot, refuses a second bot, and outlasts Ctrl-C", async (test) => {
    const dataDir = join(root, "bot");
    const { owner, uri } = await startOwner(test, dataDir);

    const attached = await open(test, dataDir, true);
    expect(attached.uri).toBe(uri);
    await attached.close();

    const refusal = `"owner-process start" (pid ${owner.pid})`;
    await expect(open(test, dataDir, false)).rejects.toThrow(refusal);
    owner.kill("SIGSTOP");
    await expect(open(test, dataDir, false)).rejects.toThrow(refusal);
    owner.kill("SIGCONT");

    const copy = join(root, "copy");
    await cp(ownerFile(dataDir), ownerFile(copy));
    expect((await open(test, copy, true)).uri).not.toBe(uri);

    process.kill(-Number(owner.pid), "SIGINT");
    expect(await once(owner, "exit")).toEqual([0, null]);
    expect(await eventsAt((await open(test, dataDir, false)).uri)).toEqual(["drained", "started"]);
  });

  it("takes over from a killed owner whose pid is in use again", async (test) => {
    const dataDir = join(root, "killed");
    const { owner } = await startOwner(test, dataDir);
    owner.kill("SIGKILL");
    await once(owner, "exit");
    const stale = JSON.parse(await readFile(ownerFile(dataDir), "utf8"));
    await writeFile(ownerFile(dataDir), JSON.stringify({ ...stale, pid: process.pid }));

    const outcomes = await Promise.allSettled([open(test, dataDir, false), open(test, dataDir, false)]);

    const winners = outcomes.filter(({ status }) => status === "fulfilled");
    expect(winners).toHaveLength(1);
    expect(await eventsAt(winners[0].value.uri)).toEqual(["started"]);
  });

  it("stops by itself when its owner is killed", async (test) => {
    const dataDir = join(root, "abandoned");
    const { owner } = await startOwner(test, dataDir);
    // mongod empties this file as the last step of a clean stop.
    const lock = () => readFile(join(dataDir, "mongodb", "data", "mongod.lock"), "utf8");
    expect(await lock()).not.toBe("");

    owner.kill("SIGKILL");

    await test.expect.poll(lock).toBe("");
  });

  it("survives alarming words in its log, and a crash, with every acknowledged write", async (test) => {
    const said = [];
    const { uri } = await open(test, join(root, "crash"), false, (line) => said.push(line));
    await admin(uri, { profile: 0, slowms: -1 });
    await withState(uri, (db) => db.collection("events").findOne({ name: "address already in use" }));
    const { pid } = await admin(uri, { serverStatus: 1 });

    await record(uri, "just before");
    process.kill(Number(pid), "SIGKILL");

    expect(await eventsAt(`${uri}&serverSelectionTimeoutMS=40000`)).toEqual(["just before"]);
    expect(said).toEqual(["The embedded MongoDB stopped (SIGKILL). Starting it again."]);
  });

  it("comes back after a SIGTERM, tries again after a failed start, and in the end gives up", async (test) => {
    const dataDir = join(root, "terminated");
    const [said, lost] = [[], []];
    const more = { restartPausesMs: [0, 0, 0], onLost: ({ message }) => lost.push(message) };
    const { uri } = await open(test, dataDir, false, (line) => said.push(line), more);
    const pid = async () => Number((await admin(uri, { serverStatus: 1 })).pid);
    const first = await pid();

    process.kill(first, "SIGTERM");
    await test.expect.poll(() => pid().catch(() => first), { timeout: 40_000 }).not.toBe(first);
    await writeFile(join(dataDir, "mongodb", "data", "storage.bson"), "not BSON at all");
    process.kill(await pid(), "SIGKILL");

    await test.expect
      .poll(() => lost, { timeout: 40_000 })
      .toEqual([expect.stringMatching(/keeps stopping.*BSON/)]);
    expect(said).toHaveLength(3);
  });

  it("says why it cannot start, and leaves the folder free", async (test) => {
    const file = join(root, "file");
    await writeFile(file, "");
    await expect(open(test, file, true)).rejects.toThrow(MangoError);

    const dataDir = join(root, "damaged");
    await mkdir(join(dataDir, "mongodb", "data"), { recursive: true });
    await writeFile(ownerFile(dataDir), '{"id":');
    await writeFile(join(dataDir, "mongodb", "data", "storage.bson"), "not BSON at all");
    const reason = /^Could not start the embedded MongoDB in .*damaged \(.*BSON.*\)\.$/;
    await expect(open(test, dataDir, false)).rejects.toThrow(reason);
    await expect(open(test, dataDir, false)).rejects.toThrow(reason);
  });
});
