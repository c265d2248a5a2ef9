import { z } from "zod";
import { type Tool, tool } from "../../tools/tool.js";
import { GROUPED_FROM, groupNames, type NameGroup, namesText } from "../catalog/briefing/names.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import type { Database } from "../database.js";
import { downText } from "../driver/failure.js";
import type { QueryResult } from "../language/query.js";
import { parseRequest } from "../language/request.js";
import { runQuery } from "../run/run.js";
import { tableOf } from "../run/table.js";
import { globToRegex } from "../visibility/globs.js";
import { describeCollection, descriptionText } from "./describe.js";
import { type Explanation, explainQuery, explanationText } from "./explain.js";
import { inspectField, inspectionText } from "./inspect.js";
import { compact, EXPLAIN_INPUT, runMqlInput } from "./query-input.js";
import { resultText, tableText } from "./result-text.js";
import { BEFORE_DEFAULTS, collectionStats } from "./stats.js";

const NAMES_BUDGET = 10_000;
/** Time for sampling before a query and diagnosis after it. */
const EXTRA_MS = 30_000;
/** Time in the queue, which must not come out of the query's own. The turn's deadline still holds. */
const QUEUE_MS = 10 * 60_000;

const VERBS = {
  find: "Looking through",
  aggregate: "Analysing",
  count: "Counting",
  distinct: "Listing values in",
};

export interface CollectionList {
  total: number;
  /** Those that no group covers. */
  names: string[];
  groups?: NameGroup[];
  /** The databases that did not answer, if any. */
  unreachable?: string[];
}

export function mongoTools(database: Database): Tool[] {
  const { timeZone } = database;
  const timeoutMs = database.queryTimeoutMs + EXTRA_MS + QUEUE_MS;
  const collection = z.string();

  const runMql: Tool<unknown, QueryResult> = {
    name: "run_mql",
    description:
      "Run a read-only query. Write dates (ISO), ids and decimals as plain strings or numbers: they get the field's stored type. A bare day is that whole day. " +
      'Periods: {"at":{"$period":"last month"}} (today, this week, last 7 days, last 24 hours, ytd, March, nov 2025, Q3, H1, FY2026, jan to june, since 1 March, end of June, 2026-Q1, 2026-01-01..2026-02-15). ' +
      'Instants: {"$time":"now"}, {"$time":{"ago":{"days":7}}}, {"$time":{"startOf":"week","offset":-1}}. ' +
      "Gives 100 rows, or 10,000 with show.",
    inputSchema: runMqlInput(database.definitions),
    validator: z.unknown(),
    parallelSafe: true,
    timeoutMs,
    progress: (input) => {
      const request = parseRequest(input);
      return `${VERBS[request.operation]} ${request.collection}`;
    },
    handler: (input, context) => database.serve(context, (reading) => runQuery(input, reading)),
    toText: (result) => resultText(result, timeZone),
    tables: (result) => [tableOf(result)],
    reads: (input) => [input],
    replayable: true,
    savedInput: ({ request }) => request,
  };

  const explain: Tool<unknown, Explanation> = {
    name: "explain_query",
    description: "The scans and indexes of a run_mql query, without running it.",
    inputSchema: EXPLAIN_INPUT,
    validator: z.unknown(),
    parallelSafe: true,
    timeoutMs,
    reads: (input) => [input],
    progress: (input) => `Planning a query on ${parseRequest(input).collection}`,
    handler: (input, context) => database.serve(context, (reading) => explainQuery(input, reading)),
    toText: explanationText,
  };

  return [
    tool({
      name: "list_collections",
      description: "Names of the collections.",
      input: z.strictObject({}),
      reads: () => [],
      showsValues: false,
      progress: () => "Listing the collections",
      handler: (_input, context) =>
        database.serve(context, async ({ reader }): Promise<CollectionList> => {
          const names = [...(await reader.names({ fresh: true }))];
          if (names.length < GROUPED_FROM) return { total: names.length, names, ...unreachableIn(reader) };
          const { groups, rest } = groupNames(names);
          return { total: names.length, names: rest, groups, ...unreachableIn(reader) };
        }),
      toText: ({ total, names, groups = [], unreachable }) =>
        `${total} collections: ${[...groups.map(({ pattern, count }) => `${pattern} x ${count}`), ...names].join(", ")}${downLines(unreachable)}`,
    }),
    tool({
      name: "search_collections",
      description: "Collection names that match a glob (order*) or word.",
      // A glob's time to match grows with the power of its stars.
      input: z.strictObject({
        pattern: z
          .string()
          .refine(
            (glob) => /^[^*]{0,200}(\*+[^*]{1,200}){0,3}\**$/.test(glob) && glob.trim() !== "",
            "must be a short glob with at most four *",
          ),
      }),
      reads: () => [],
      showsValues: false,
      progress: ({ pattern }) => `Looking for collections like ${pattern}`,
      handler: ({ pattern }, context) =>
        database.serve(context, async ({ reader }) => {
          const glob = globToRegex(/[*?]/.test(pattern) ? pattern.trim() : `*${pattern.trim()}*`);
          return {
            names: (await reader.names({ fresh: true })).filter(
              (name) => glob.test(name) || glob.test(reader.bareName(name)),
            ),
            ...unreachableIn(reader),
          };
        }),
      toText: ({ names, unreachable }) => {
        const all = names.join(", ");
        const found =
          all.length > NAMES_BUDGET
            ? `${names.length} match: ${namesText(names, NAMES_BUDGET)}`
            : all || "No collection matches.";
        return found + downLines(unreachable);
      },
    }),
    tool({
      name: "describe_collection",
      description: "A collection's fields, indexes and sample documents.",
      input: z.strictObject({ collection }),
      timeoutMs,
      reads: (input) => [{ operation: "count", collection: input.collection }],
      progress: (input) => `Reading the schema of ${input.collection}`,
      handler: (input, context) =>
        database.serve(context, (reading) => describeCollection(input.collection, reading)),
      toText: (description) => descriptionText(description, timeZone),
    }),
    tool({
      name: "collection_stats",
      description: "Document count and bytes of a collection, or the largest.",
      input: z.strictObject({ collection: collection.nullish() }),
      timeoutMs,
      reads: (input) => (input.collection ? [{ operation: "count", collection: input.collection }] : []),
      progress: (input) => `Measuring ${input.collection || "the collections"}`,
      handler: (input, context) =>
        database.serve(context, ({ reader, caps }) =>
          collectionStats(input.collection ?? undefined, reader, caps),
        ),
      toText: ({ collections, total, ignoresDefaults, unreachable }) =>
        (collections.length < total ? `The largest ${collections.length} of ${total}:\n` : "") +
        (tableText(collections, timeZone, NAMES_BUDGET).text || "There are no collections.") +
        (ignoresDefaults ? `\n${BEFORE_DEFAULTS}` : "") +
        downLines(unreachable),
    }),
    tool({
      name: "inspect_field",
      description: "A field's types, range and commonest values; with like, those holding that text.",
      input: z.strictObject({
        collection,
        field: z.string(),
        top_k: z.int().min(1).max(200).nullish(),
        like: z.string().nullish(),
      }),
      timeoutMs,
      reads: (input) => [
        { operation: "distinct", collection: input.collection, distinct_field: input.field },
      ],
      progress: (input) => `Looking at the values of ${input.collection}.${input.field}`,
      handler: ({ top_k: top, like, ...subject }, context) =>
        database.serve(context, (reading) =>
          inspectField({ ...subject, top: top ?? 20, like: like ?? undefined }, reading),
        ),
      toText: (inspection) => inspectionText(inspection, timeZone),
    }),
    runMql,
    explain,
  ].map((each) => ({ ...each, inputSchema: compact(each.inputSchema) }));
}

function unreachableIn({ down }: VisibleReader): { unreachable?: string[] } {
  return down.length > 0 ? { unreachable: down } : {};
}

function downLines(databases: string[] = []): string {
  return databases.map((name) => `\n${downText(name)}`).join("");
}
