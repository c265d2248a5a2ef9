import type { Document } from "mongodb";
import { z } from "zod";
import { mapValues } from "../base/documents.js";
import { quote } from "../base/text.js";
import { ToolExecutionError } from "../base/tool-error.js";
import { type About, resultTableOf } from "../metrics/table/about.js";
import { labelled } from "../metrics/table/columns.js";
import { keyIdentity } from "../mongo/bind/values/keys.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import type { Running } from "../mongo/run/run.js";
import { tableText } from "../mongo/tools/result-text.js";
import { valueAt } from "../results/link.js";
import type { ResultTable } from "../results/table.js";
import { type Tool, tool } from "../tools/tool.js";
import { fieldsTable, linkOf, mainFields, nounOf, readRecords } from "./fields.js";
import { type AskMetrics, batchesFor, figuresOf, merged } from "./figures.js";
import { findMatches, labelledCollections, type Match, MOST_MATCHES, nameFor } from "./search.js";

/** How many of its texts tell a match from its namesakes. */
const DETAILS = 2;
const TABLE_CHARS = 3000;

interface Found {
  matches: Match[];
  /** These two are there for a single match. */
  fields?: Document;
  metrics?: Document;
  tables: { rows: Document[]; about: About }[];
}

/** `find_record`, or none if no collection has a label. `metricTools` work out a record's figures. */
export function recordTools(database: Database, metricTools: Tool[]): Tool[] {
  if (![...database.definitions.collections.values()].some(({ label }) => label)) return [];
  const query = metricTools.find(({ name }) => name === "query_metrics");
  const findRecord = tool({
    name: "find_record",
    description: "Finds a record by a rough name. One match shows its card.",
    input: z.strictObject({ name: z.string().trim().min(1).max(200), collection: z.string().nullish() }),
    progress: () => "Looking the name up",
    timeoutMs: query?.timeoutMs,
    offered: (hide) => plainly(async () => (await labelledCollections(database.reader(hide))).length > 0),
    handler: ({ name, collection }, context): Promise<Found> =>
      database.serve(context, async (running) => {
        const all = await labelledCollections(running.reader);
        if (collection && !all.includes(collection))
          throw new ToolExecutionError(
            `${quote(collection)} has no named records. Use one of: ${all.join(", ")}.`,
          );
        const matches = await findMatches(name, collection ? [collection] : all, running);
        const [only, another] = matches;
        if (!only) return { matches, tables: [] };
        if (another) return choiceAmong(matches, name, running);
        const ask: AskMetrics = async (input) =>
          query?.tables?.(await query.handler(input, context))[0] as ResultTable;
        return cardOf(only, ask, running);
      }),
    tables: ({ tables }) => tables.map(({ rows, about }) => resultTableOf(rows, about)),
    toText: (found) => textOf(found, database.timeZone),
  });
  // Written by hand, since the model pays for each character.
  const properties = { name: { type: "string" }, collection: { type: "string" } };
  return [{ ...findRecord, inputSchema: { type: "object", properties, required: ["name"] } }];
}

async function cardOf(match: Match, ask: AskMetrics, running: Running): Promise<Found> {
  const batches = await batchesFor(match.collection, running);
  const keys = batches.map(({ key }) => key);
  const { table, record } = await fieldsTable(match, keys, running);
  const results = await Promise.all(batches.map((batch) => figuresOf(batch, record, ask, running)));
  const figures = merged(results.flatMap((result) => (result && "rows" in result ? [result] : [])));
  const warnings = results.flatMap((result) => (result && "code" in result ? [result] : []));
  const lone = figures.flatMap(({ rows }) => (rows.length === 1 ? rows : []));
  return {
    matches: [match],
    fields: table.rows[0],
    metrics: Object.fromEntries(lone.flatMap((row) => Object.entries(row))),
    tables: [{ ...table, warnings: [...table.warnings, ...warnings] }, ...figures].map(asData),
  };
}

async function choiceAmong(all: Match[], name: string, running: Running): Promise<Found> {
  const matches = all.slice(0, MOST_MATCHES);
  const known = new Map<Match, { link: string | null; details: string }>();
  const reads: ResultTable[] = [];
  for (const collection of new Set(matches.map((match) => match.collection))) {
    const dataset = await running.reader.dataset(collection);
    const own = matches.filter((match) => match.collection === collection);
    const texts = dataset.fields.flatMap(([path, { types }]) => (types.includes("String") ? [path] : []));
    const paths = mainFields(dataset)
      .filter((path) => texts.includes(path))
      .slice(0, DETAILS);
    const read = await readRecords(dataset, ["_id", own.map(({ id }) => id)], paths, running);
    reads.push(read);
    for (const match of own) {
      const record = read.rows.find(({ _id }) => keyIdentity(_id) === keyIdentity(match.id)) ?? {};
      const details = paths.flatMap((path) => labelled(valueAt(record, path), read.kinds.get(path)) ?? []);
      known.set(match, { link: linkOf(dataset, record), details: details.map(String).join(", ") });
    }
  }
  const names = matches.map((match) => nameFor(match, all));
  const table: ResultTable = {
    ...(reads[0] as ResultTable),
    rows: matches.map((match, at) => ({
      Name: names[at],
      Kind: nounOf(match.collection),
      Details: known.get(match)?.details,
    })),
    kinds: new Map([["Name", { links: matches.map((match) => known.get(match)?.link ?? null) }]]),
    show: { title: `Which ${quote(name)}?` },
    query: reads.map((read) => read.query).join("\n\n"),
    basis: [
      ...(all.length > matches.length
        ? [`Only the best ${MOST_MATCHES} matches. Give more of the name.`]
        : []),
      ...new Set(reads.flatMap(({ basis }) => basis)),
    ],
    choices: names.map((each) => `tell me about ${each}`),
  };
  return { matches, tables: [asData(table)] };
}

function asData({ rows, kinds, ...rest }: ResultTable): Found["tables"][number] {
  return { rows, about: { ...rest, kinds: [...kinds] } };
}

function textOf({ matches, tables }: Found, zone: string): string {
  if (matches.length === 0) return "No record has that name, or one like it.";
  const shown = tables.flatMap(({ rows, about: { kinds, show, dates, basis, warnings } }) => {
    const kindOf = new Map(kinds);
    const readable = rows.map((row) =>
      mapValues(row, (value, column) => labelled(value, kindOf.get(column))),
    );
    return [
      quote(show?.title ?? ""),
      ...warnings.map(({ forModel }) => `Warning: ${forModel}`),
      ...dates,
      ...basis,
      tableText(readable, zone, TABLE_CHARS).text,
    ];
  });
  return [tableText(matches, zone, TABLE_CHARS).text, ...shown].join("\n");
}
