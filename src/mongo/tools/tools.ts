import { z } from "zod";
import { type InputSchema, type Tool, tool } from "../../tools/tool.js";
import { GROUPED_FROM, groupNames, namesText } from "../catalog/names.js";
import type { Database } from "../database.js";
import type { QueryResult } from "../language/query.js";
import { parseRequest } from "../language/request.js";
import { runQuery } from "../run/run.js";
import { tableOf } from "../run/table.js";
import { globToRegex } from "../visibility/globs.js";
import { describeCollection, descriptionText } from "./describe.js";
import { inspectField, inspectionText } from "./inspect.js";
import { resultText, tableText } from "./result-text.js";
import { collectionStats } from "./stats.js";

const NAMES_BUDGET = 10_000;
/** Time for sampling before a query and diagnosis after it. */
const EXTRA_MS = 30_000;

const VERBS = {
  find: "Looking through",
  aggregate: "Analysing",
  count: "Counting",
  distinct: "Listing values in",
};

// Written by hand: the model pays for each character, and `parseRequest` accepts more than this asks for.
const RUN_MQL_INPUT: InputSchema = {
  type: "object",
  properties: {
    operation: { enum: ["find", "aggregate", "count", "distinct"] },
    collection: { type: "string" },
    filter: { type: "object" },
    projection: { type: "object" },
    sort: { type: "object" },
    limit: { type: "integer" },
    skip: { type: "integer" },
    pipeline: { type: "array", items: { type: "object" } },
    distinct_field: { type: "string" },
    show: {
      type: "object",
      description: "Shows the reader these rows",
      properties: {
        title: { type: "string" },
        chart: {
          type: "object",
          properties: {
            kind: { enum: ["bar", "line"] },
            x: { type: "string" },
            y: { type: "array", items: { type: "string" } },
          },
          required: ["kind", "x", "y"],
        },
        reusable: { type: "boolean" },
      },
      required: ["title"],
    },
  },
  required: ["operation", "collection"],
};

export function mongoTools(database: Database): Tool[] {
  const { timeZone } = database;
  const timeoutMs = database.queryTimeoutMs + EXTRA_MS;
  const collection = z.string();

  const runMql: Tool<unknown, QueryResult> = {
    name: "run_mql",
    description:
      "Run a read-only query. Write dates (ISO), ids and decimals as plain strings or numbers: they are converted to the field's stored type. " +
      'A bare day means that whole day. Relative dates: {"$time":"now"}, {"$time":{"ago":{"days":7}}}, {"$time":{"startOf":"week","offset":-1}} (day, week from Monday, month, quarter, year). ' +
      "Gives 100 rows, or 10,000 with show.",
    inputSchema: RUN_MQL_INPUT,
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

  return [
    tool({
      name: "list_collections",
      description: "Names of the collections.",
      input: z.strictObject({}),
      reads: () => [],
      showsValues: false,
      progress: () => "Listing the collections",
      handler: (_input, context) =>
        database.serve(context, async ({ catalog, visibility }) => {
          const names = [...(await catalog.names(visibility, { fresh: true }))];
          if (names.length < GROUPED_FROM) return { total: names.length, names };
          const { groups, rest } = groupNames(names);
          return { total: names.length, names: rest, groups };
        }),
      toText: ({ total, names, groups = [] }) =>
        `${total} collections: ${[...groups.map(({ pattern, count }) => `${pattern} x ${count}`), ...names].join(", ")}`,
    }),
    tool({
      name: "search_collections",
      description: "Collections whose names match a glob (order*) or hold a word.",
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
        database.serve(context, async ({ catalog, visibility }) => {
          const glob = globToRegex(/[*?]/.test(pattern) ? pattern.trim() : `*${pattern.trim()}*`);
          return {
            names: (await catalog.names(visibility, { fresh: true })).filter((name) => glob.test(name)),
          };
        }),
      toText: ({ names }) => {
        const all = names.join(", ");
        return all.length > NAMES_BUDGET
          ? `${names.length} match: ${namesText(names, NAMES_BUDGET)}`
          : all || "No collection matches.";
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
      description: "Document count and storage bytes of a collection, or of the largest.",
      input: z.strictObject({ collection: collection.nullish() }),
      timeoutMs,
      reads: (input) => (input.collection ? [{ operation: "count", collection: input.collection }] : []),
      progress: (input) => `Measuring ${input.collection || "the collections"}`,
      handler: (input, context) =>
        database.serve(context, (reading) => collectionStats(input.collection ?? undefined, reading)),
      toText: ({ collections, total }) =>
        (collections.length < total ? `The largest ${collections.length} of ${total}:\n` : "") +
        (tableText(collections, timeZone, NAMES_BUDGET).text || "There are no collections."),
    }),
    tool({
      name: "inspect_field",
      description:
        "A field's stored types, range and commonest values; with like, those that hold that text.",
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
  ];
}
