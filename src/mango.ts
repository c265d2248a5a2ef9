import type { Logger } from "pino";
import { openModel } from "./agent/model.js";
import { logCautions } from "./cautions.js";
import { openQuotas } from "./chat/access/quotas.js";
import { patientTool } from "./chat/answering/patience.js";
import { proposeSchedule } from "./chat/schedules/propose.js";
import { openSchedules } from "./chat/schedules/schedules.js";
import { adoptPlans } from "./chat/schedules/upgrades.js";
import type { ServingServices } from "./chat/serving/services.js";
import { openTurns } from "./chat/turns/turns.js";
import type { Config } from "./config.js";
import { type Databases, openDatabases } from "./databases.js";
import type { Definitions } from "./definitions/definitions.js";
import { LiveDefinitions } from "./definitions/live/live-definitions.js";
import { newExample, SAMPLE_VOTER, SHARED } from "./memory/entry.js";
import { type Memory, openMemory } from "./memory/memory.js";
import { memoryTools } from "./memory/tools.js";
import { metricTools } from "./metrics/tools.js";
import { modelSettingsOf } from "./model-settings.js";
import { Database } from "./mongo/database.js";
import type { QueryResult } from "./mongo/language/query.js";
import { mongoTools } from "./mongo/tools/tools.js";
import { refuseSlips } from "./onboarding/check-rows.js";
import { recordTools } from "./records/tool.js";
import type { Settings } from "./settings.js";
import type { EmbeddedOptions } from "./store/embedded.js";
import { ToolRegistry } from "./tools/registry.js";
import type { Tool } from "./tools/tool.js";
import { WebFetch } from "./web/fetch.js";
import { WebSearch } from "./web/search.js";

export interface Assembly extends EmbeddedOptions {
  logger: Logger;
  /** Added to the built-in tools, each replacing any of the same name. */
  tools?: Tool[];
  /** For commands that never ask the model, and so should not need its package. */
  withoutModel?: boolean;
  /** For commands that list the slips in the policies, and so must not be stopped by one. */
  reportsSlips?: boolean;
}

export type OpenCore = ServingServices & Databases;

/** Opens the databases and wires every layer to them. */
export async function openCore(config: Config, assembly: Assembly): Promise<OpenCore> {
  // Checked before anything is started, so that a malformed tool fails at once.
  const tools = new ToolRegistry().addMany(assembly.tools ?? []).list();
  const databases = await openDatabases(config, assembly);
  try {
    const services = await assemble(config, databases, { ...assembly, tools });
    await adoptPlans(services);
    let closing: Promise<void> | undefined;
    const close = (): Promise<void> =>
      (closing ??= Promise.allSettled([services.live.stop(), services.database.close()]).then(() =>
        databases.close(),
      ));
    return { ...services, ...databases, close };
  } catch (error) {
    await databases.close();
    throw error;
  }
}

async function assemble(config: Config, databases: Databases, assembly: Assembly): Promise<ServingServices> {
  const { settings, access, definitions } = config;
  const { state } = databases;
  const { logger, withoutModel } = assembly;
  const timeZone = settings.MANGO_TIMEZONE;
  const [memory, turns, quotas, schedules] = await Promise.all([
    openMemory(state),
    openTurns(state, access.limits.retentionDays, definitions),
    openQuotas(state, access.limits, timeZone),
    openSchedules(state, timeZone),
  ]);
  await memory.adoptDefinitions(definitions);
  if (!settings.MONGODB_URI && (await memory.isNew())) await teachSample(memory, timeZone);

  const wiring = { config, databases, assembly, memory };
  const defined = await wire(wiring, definitions);
  const model = withoutModel ? undefined : modelSettingsOf(settings);
  const services: ServingServices = {
    ...defined,
    state,
    memory,
    turns,
    quotas,
    schedules,
    model: model && (await openModel(model)),
    timeZone,
    chartFont: settings.MANGO_CHART_FONT,
    logger,
    get live() {
      return live;
    },
  };
  const live: LiveDefinitions<ServingServices> = new LiveDefinitions({
    paths: config.definitionsPaths,
    text: config.definitionsText,
    built: services,
    build: async (edited) => ({ ...services, ...(await wire(wiring, edited, live.current)) }),
    onChange(current) {
      current.database.warm();
      logCautions(current);
    },
    logger,
  });
  return services;
}

type Defined = Pick<ServingServices, "database" | "tools" | "mongoTools" | "access">;

/** The tools that `wire` registered. Any other in a registry was added by a program. */
const wired = new WeakSet<Tool>();

/** Builds all that depends on the definitions, once for each version of them. Throws if the policies do not fit them. */
async function wire(
  {
    config,
    databases,
    assembly,
    memory,
  }: { config: Config; databases: Databases; assembly: Assembly; memory: Memory },
  definitions: Definitions,
  earlier?: Defined,
): Promise<Defined> {
  const { settings } = config;
  const access = { ...config.access, definitions };
  const { data, others } = databases;
  const { logger, tools: ownTools = [], reportsSlips } = assembly;
  const timeZone = settings.MANGO_TIMEZONE;
  const { querySeconds, concurrentQueries, scanDocuments } = access.limits;
  const database = new Database(data, {
    others,
    definitions: { ...definitions, confirmed: [...definitions.confirmed, ...access.confirmed] },
    hide: access.hide,
    timeZone,
    queryTimeoutMs: Math.round(querySeconds * 1000),
    concurrentQueries,
    scanDocuments,
    logger,
    earlier: earlier?.database,
  });
  if (others.size > 0 && !earlier) await database.checkServers();
  if (!reportsSlips) await refuseSlips(database, access);
  const ofMetrics = metricTools(database);
  const dataTools = [...mongoTools(database), ...ofMetrics, ...recordTools(database, ofMetrics)];
  const tools = [
    ...dataTools.map(patientTool),
    ...memoryTools(memory, database),
    proposeSchedule(timeZone),
    ...webTools(settings),
    ...ownTools.map((own) => inPlaceOf(own, dataTools)),
  ];
  for (const tool of tools) wired.add(tool);
  tools.push(...(earlier?.tools.list().filter((tool) => !wired.has(tool)) ?? []));
  return {
    access,
    database,
    tools: new ToolRegistry({ logger }).addMany(new Map(tools.map((tool) => [tool.name, tool])).values()),
    mongoTools: new ToolRegistry({ logger }).addMany(dataTools),
  };
}

/** A team's `run_mql` that passes on the built-in one's result is shown, saved and replayed like it. */
function inPlaceOf(own: Tool, builtIns: Tool[]): Tool {
  const builtIn = builtIns.find(({ name }) => name === own.name && name === "run_mql");
  if (!builtIn) return own;
  const { reads, replayable, tables } = { ...builtIn, ...own };
  return {
    ...own,
    // It may be an instance of a class, whose methods a spread leaves behind.
    handler: own.handler.bind(own),
    progress: own.progress?.bind(own),
    toText: own.toText?.bind(own),
    reads,
    replayable,
    savedInput: (data) => data?.request,
    tables: (data?: Partial<QueryResult>) => (data?.rows && data.doubts && tables?.(data)) || [],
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
  const { sampleExamples } = await import("./sample/examples.js");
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
      return newExample(lesson, [{ user: SAMPLE_VOTER, vote: "up", on: "sample", at }]);
    }),
  );
}
