import type { Db } from "mongodb";
import type { Logger } from "pino";
import { Model } from "./agent/model.js";
import { openQuotas } from "./chat/access/quotas.js";
import { patientTool } from "./chat/answering/patience.js";
import { openSchedules } from "./chat/schedules/schedules.js";
import type { ServingServices } from "./chat/serving/services.js";
import { openTurns } from "./chat/turns/turns.js";
import { type Config, modelSettingsOf, type Settings } from "./config.js";
import { openData, type OpenDb, type Opening, openState, refuseSameDatabase } from "./databases.js";
import { exampleId, SHARED } from "./memory/entry.js";
import { type Memory, openMemory } from "./memory/memory.js";
import { memoryTools } from "./memory/tools.js";
import { Database } from "./mongo/database.js";
import { mongoTools } from "./mongo/tools/tools.js";
import { sampleExamples } from "./sample/examples.js";
import { ToolRegistry } from "./tools/registry.js";
import type { Tool } from "./tools/tool.js";
import { WebFetch } from "./web/fetch.js";
import { WebSearch } from "./web/search.js";

export interface Assembly extends Opening {
  logger: Logger;
  /** Added to the built-in tools, each replacing any of the same name. */
  tools?: Tool[];
}

export type OpenCore = ServingServices & { data: Db; close(): Promise<void> };

/** Opens both databases and wires the core to them. */
export async function openCore(config: Config, assembly: Assembly): Promise<OpenCore> {
  const opened: Pick<OpenDb, "close">[] = [];
  let closing: Promise<void> | undefined;
  const closeAll = async (): Promise<void> => {
    for (const each of opened.toReversed()) await each.close();
  };
  const close = (): Promise<void> => (closing ??= closeAll());
  try {
    // Checked before anything is started, so that a malformed tool fails at once.
    const ownTools = new ToolRegistry().addMany(assembly.tools ?? []).list();
    const data = await openData(config.settings, assembly);
    opened.push(data);
    // For the sample, this process has just started the embedded server itself.
    const state = await openState(config.settings, {
      ...assembly,
      attach: assembly.attach || !config.settings.MONGODB_URI,
    });
    opened.push(state);
    await refuseSameDatabase(data.db, state.db);

    const core = await assemble(config, data, state, assembly.logger, ownTools);
    opened.push(core.database);
    return { ...core, data: data.db, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function assemble(
  { settings, access }: Config,
  data: OpenDb,
  { db: state }: OpenDb,
  logger: Logger,
  ownTools: Tool[],
): Promise<ServingServices> {
  const timeZone = settings.MANGO_TIMEZONE;
  const [memory, turns, quotas, schedules] = await Promise.all([
    openMemory(state),
    openTurns(state, access.limits.retentionDays),
    openQuotas(state, access.limits, timeZone),
    openSchedules(state, timeZone),
  ]);
  if (!settings.MONGODB_URI && (await memory.isNew())) await teachSample(memory, timeZone);

  const queryTimeoutMs = Math.round(access.limits.querySeconds * 1000);
  const database = new Database(data.db, { hide: access.hide, timeZone, queryTimeoutMs, logger });
  const dataTools = mongoTools(database);
  const tools = [
    ...dataTools.map(patientTool),
    ...memoryTools(memory, database),
    ...webTools(settings),
    ...ownTools,
  ];
  const model = modelSettingsOf(settings);
  return {
    database,
    state,
    memory,
    turns,
    quotas,
    schedules,
    tools: new ToolRegistry({ logger }).addMany(new Map(tools.map((tool) => [tool.name, tool])).values()),
    mongoTools: new ToolRegistry({ logger }).addMany(dataTools),
    model: model && new Model(model),
    access,
    timeZone,
    chartFont: settings.MANGO_CHART_FONT,
    logger,
  };
}

function webTools({
  MANGO_WEB,
  EXA_API_KEY: apiKey,
  EXA_BASE_URL: baseUrl,
  MANGO_WEB_ALLOW_HOSTS: allowHosts,
}: Settings): Tool[] {
  if (!MANGO_WEB) return [];
  return [...(apiKey ? [new WebSearch({ apiKey, baseUrl })] : []), new WebFetch({ allowHosts })];
}

async function teachSample(memory: Memory, timeZone: string): Promise<void> {
  const at = new Date();
  await memory.merge(
    sampleExamples(timeZone).map(({ question, request }, index) => {
      const calls = [{ tool: "run_mql", input: JSON.stringify(request) }];
      // Memory lists the newest first, and these should keep their order.
      const lesson = {
        scope: SHARED,
        question,
        earlier: [],
        calls,
        reads: [],
        learnedAt: new Date(at.getTime() - index),
      };
      return {
        ...lesson,
        _id: exampleId(lesson),
        kind: "example",
        votes: [{ user: "sample", vote: "up", on: "sample", at }],
      };
    }),
  );
}
