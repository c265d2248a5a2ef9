import { harmless } from "../adapters/terminal/draw.js";
import { Model } from "../src/agent/model.js";
import { messageOf } from "../src/base/errors.js";
import { fitOf } from "../src/chat/answering/replay.js";
import type { Finding } from "../src/chat/port/platform.js";
import { type Config, modelSettingsOf, type Settings } from "../src/config.js";
import { openData, openState } from "../src/databases.js";
import type { OpenCore } from "../src/mango.js";
import { checkExa } from "../src/web/search.js";
import { configuredPlatforms } from "./platforms.js";
import { loadConfig, say, withCore } from "./setup.js";

const MARKS = { ok: "✓", warning: "!", failed: "✗" };
const MODEL_TIMEOUT_MS = 60_000;

export async function doctor(): Promise<void> {
  const config = await loadConfig().catch((error: unknown) => {
    report([
      failed("Settings", error, "Correct them in the environment or in .env, then run mango doctor again."),
    ]);
  });
  if (!config) return;
  report([ok("Settings", "They are valid.")]);

  const { settings } = config;
  const checks = [
    checkDatabases(config),
    checkModel(settings),
    ...configuredPlatforms(settings).map((platform) => platform.check()),
    checkWeb(settings),
  ];
  for (const check of checks) report(await check);
}

function report(findings: Finding[]): void {
  for (const { subject, state, detail, fix } of findings) {
    console.log(harmless(`${MARKS[state]} ${subject}: ${detail}${fix ? `\n  Fix: ${fix}` : ""}`));
    if (state === "failed") process.exitCode = 1;
  }
}

async function checkDatabases(config: Config): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    await withCore(config, {}, async (core) => {
      findings.push(...(await checkData(core, config.settings)));
      findings.push(
        ok(
          "State database",
          `"${core.state.databaseName}" is ${config.settings.MANGO_STATE_URI ? "writable" : "embedded"}.`,
        ),
      );
      findings.push(...(await checkHidden(core)), ...(await checkExamples(core)));
    });
    return findings;
  } catch (error) {
    // Opening stops at the first fault, and both databases may have one.
    const apart = await Promise.all([
      reach(
        "Data database",
        () => openData(config.settings, { attach: true, say }),
        "Start the server, or correct MONGODB_URI.",
      ),
      reach(
        "State database",
        () => openState(config.settings, { attach: true, say }),
        "Start the server, or correct MANGO_STATE_URI or MANGO_DATA_DIR.",
      ),
    ]);
    const fix =
      "Give MANGO_STATE_URI a database of its own and a user with the readWrite role, and MONGODB_URI a user with the read role.";
    return apart.some(({ state }) => state === "failed") ? apart : [failed("Databases", error, fix)];
  }
}

async function reach(
  subject: string,
  open: () => Promise<{ close(): Promise<void> }>,
  fix: string,
): Promise<Finding> {
  try {
    await (await open()).close();
    return ok(subject, "It can be reached.");
  } catch (error) {
    return failed(subject, error, fix);
  }
}

async function checkData({ data, database }: OpenCore, { MONGODB_URI }: Settings): Promise<Finding[]> {
  const subject = "Data database";
  if (!MONGODB_URI)
    return [warning(subject, "It is the sample shop.", "Set MONGODB_URI to ask about your own data.")];
  const { length } = await database.collectionNames();
  const detail = `"${data.databaseName}" has ${length} visible collections.`;
  const readOnly = `Connect as a user with only the read role on "${data.databaseName}".`;
  return [
    length > 0
      ? ok(subject, detail)
      : warning(subject, detail, "Check the database's name in MONGODB_URI, and what is hidden."),
    (await database.canWrite())
      ? warning("Data user", "It can write. Mango never does, but it should not be able to.", readOnly)
      : ok("Data user", "It is read-only."),
  ];
}

async function checkHidden({ database, access }: OpenCore): Promise<Finding[]> {
  const hides = [access.hide, ...Object.values(access.channels).map(({ hide }) => hide)];
  const idle = await database.idleGlobs({
    collections: hides.flatMap(({ collections }) => collections),
    fields: hides.flatMap(({ fields }) => fields),
  });
  const fix = "Check its spelling: a field is written collection.path.";
  return [...new Set(idle)].map((glob) =>
    warning("Hidden data", `"${glob}" matches nothing that was sampled.`, fix),
  );
}

async function checkExamples(core: OpenCore): Promise<Finding[]> {
  const misfits: Finding[] = [];
  let examples = 0;
  for await (const entry of core.memory.all()) {
    if (entry.kind !== "example") continue;
    examples++;
    // Nothing is hidden here, since the example's own channel may see more than the default.
    const { misfit } = await fitOf(core, entry, { secrets: false });
    const fix = `Run /mango forget ${entry._id}, ask the question again and approve the new answer.`;
    if (misfit)
      misfits.push(warning("Memory", `"${entry.question}" does not fit the schema: ${misfit}.`, fix));
  }
  return misfits.length > 0 ? misfits : [ok("Memory", `All ${examples} examples fit the schema.`)];
}

/** Makes one tiny call, since not every server that speaks the Messages API lists its models. */
async function checkModel(settings: Settings): Promise<Finding[]> {
  const model = modelSettingsOf(settings);
  if (!model)
    return [
      warning(
        "Model",
        "There is no key, so only commands and verified questions work.",
        "Set ANTHROPIC_API_KEY.",
      ),
    ];
  try {
    const messages = [{ role: "user" as const, content: [{ type: "text" as const, text: "Say OK." }] }];
    await new Model(model).respond({ max_tokens: 16, messages }, AbortSignal.timeout(MODEL_TIMEOUT_MS));
    return [ok("Model", `${model.name} answers.`)];
  } catch (error) {
    return [failed("Model", error, "Check ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL and MANGO_MODEL.")];
  }
}

async function checkWeb({
  MANGO_WEB,
  EXA_API_KEY: apiKey,
  EXA_BASE_URL: baseUrl,
}: Settings): Promise<Finding[]> {
  if (!MANGO_WEB || !apiKey)
    return [
      ok("Web search", `It is off, since ${MANGO_WEB ? "EXA_API_KEY is not set" : "MANGO_WEB is off"}.`),
    ];
  return checkExa({ apiKey, baseUrl }).then(
    () => [ok("Web search", "Exa accepts the key.")],
    (error: unknown) => [
      failed("Web search", error, "Correct EXA_API_KEY, or unset it to do without search."),
    ],
  );
}

function ok(subject: string, detail: string): Finding {
  return { subject, state: "ok", detail };
}

function warning(subject: string, detail: string, fix: string): Finding {
  return { subject, state: "warning", detail, fix };
}

function failed(subject: string, error: unknown, fix: string): Finding {
  return { subject, state: "failed", detail: messageOf(error), fix };
}
