import { cautionsOf } from "../../src/cautions.js";
import type { Finding } from "../../src/chat/port/platform.js";
import type { Config } from "../../src/config.js";
import type { OpenCore } from "../../src/mango.js";
import { Inspector } from "../../src/memory/inspector.js";
import { obstacleText } from "../../src/memory/obstacle.js";
import type { OtherDatabase, Settings } from "../../src/settings.js";
import { connect } from "../../src/store/connect.js";
import { failed, ok, warning } from "./findings.js";
import { checkFeatures, isAtlas } from "./server.js";

type WithCore = (use: (core: OpenCore) => Promise<void>) => Promise<void>;

export async function checkDatabases({ settings, others }: Config, withCore: WithCore): Promise<Finding[]> {
  // Opening stops at the first fault, and several servers may have one.
  const [own, further] = await Promise.all([
    Promise.all([
      checkServer("Data database", "MONGODB_URI", settings.MONGODB_URI),
      checkServer("State database", "MANGO_STATE_URI", settings.MANGO_STATE_URI),
    ]),
    Promise.all(others.map(({ name, setting, uri }) => checkServer(`Database ${name}`, setting, uri))),
  ]);
  if (own.some(isFailed)) return [...own, ...further].filter((finding) => finding !== undefined);
  const findings = further.filter(isFailed);
  const reachable = others.filter((_, at) => !isFailed(further[at]));
  try {
    await withCore(async (core) => {
      const kept = settings.MANGO_STATE_URI ? "writable" : "embedded";
      findings.push(...(await checkData(core, settings, reachable)));
      findings.push(ok("State database", `"${core.state.databaseName}" is ${kept}.`));
      findings.push(
        ...(await cautionsOf(core)).map(({ subject, detail, fix }) => warning(subject, detail, fix)),
        ...(await checkExamples(core)),
      );
    });
  } catch (error) {
    const fix =
      "Give MANGO_STATE_URI a database of its own and a user with the readWrite role, and MONGODB_URI a user with the read role.";
    findings.push(failed("Databases", error, fix));
  }
  return findings;
}

/** Undefined where there is no URI to try. */
async function checkServer(subject: string, setting: string, uri?: string): Promise<Finding | undefined> {
  if (!uri) return undefined;
  try {
    await (await connect(uri, setting)).close();
    return ok(subject, "It can be reached.");
  } catch (error) {
    return failed(subject, error, `Start the server, or correct ${setting}.`);
  }
}

function isFailed(finding: Finding | undefined): finding is Finding {
  return finding?.state === "failed";
}

async function checkData(
  { data, database, others }: OpenCore,
  { MONGODB_URI }: Settings,
  reachable: OtherDatabase[],
): Promise<Finding[]> {
  if (!MONGODB_URI)
    return [
      warning("Data database", "It is the sample shop.", "Set MONGODB_URI to ask about your own data."),
    ];
  const names = await database.collectionNames();
  const homeOf = (collection: string): string | undefined =>
    [...others.keys()].find((name) => collection.startsWith(`${name}.`));
  const counted = (subject: string, name: string | undefined, setting: string): Finding => {
    const { length } = names.filter((collection) => homeOf(collection) === name);
    const detail = `"${name ?? data.databaseName}" has ${length} visible collections.`;
    const fix = `Check the database's name in ${setting}, that its user may read it, and what is hidden.`;
    return length > 0 ? ok(subject, detail) : warning(subject, detail, fix);
  };
  const read = reachable.map(({ name }) => name).filter((name) => others.has(name));
  const writes = await Promise.all([undefined, ...read].map((name) => database.canWrite(name)));
  const writable = [data.databaseName, ...read].filter((_, at) => writes[at]);
  const where = isAtlas(data) ? " Add it in Atlas, under Database Access." : "";
  const readOnly = `Connect as a user with only the read role on "${writable.join('", "')}".${where}`;
  const features = [undefined, ...read].map(async (name) => {
    const collection = names.find((each) => homeOf(each) === name)?.slice(name ? name.length + 1 : 0);
    const db = name ? others.get(name) : data;
    return db && collection ? checkFeatures(name ? `Database ${name}` : "Data database", db, collection) : [];
  });
  return [
    counted("Data database", undefined, "MONGODB_URI"),
    ...read.map((name) => counted(`Database ${name}`, name, "MANGO_DATABASES")),
    ...(await Promise.all(features)).flat(),
    writable.length > 0
      ? warning("Data user", "It can write. Mango never does, but it should not be able to.", readOnly)
      : ok("Data user", "It is read-only."),
  ];
}

async function checkExamples(core: OpenCore): Promise<Finding[]> {
  const misfits: Finding[] = [];
  let examples = 0;
  for await (const entry of core.memory.all()) {
    if (entry.kind !== "example") continue;
    examples++;
    // Nothing is hidden here, since the example's own channel may see more than the default.
    const { misfit } = await new Inspector(core.database, core.tools, { secrets: false }).fitSince(entry);
    const fix = `Run /mango forget ${entry._id}, ask the question again and approve the new answer.`;
    if (misfit)
      misfits.push(
        warning("Memory", `"${entry.question}" does not fit the schema: ${obstacleText(misfit)}.`, fix),
      );
  }
  return misfits.length > 0 ? misfits : [ok("Memory", `All ${examples} examples fit the schema.`)];
}
