import { MangoError } from "../../base/errors.js";
import { downText } from "../../mongo/driver/failure.js";
import { type Description, whyNoSamples } from "../../mongo/tools/describe.js";
import { BEFORE_DEFAULTS, type Stats } from "../../mongo/tools/stats.js";
import type { CollectionList } from "../../mongo/tools/tools.js";
import type { Cell } from "../../render/table/table.js";
import { turnContext } from "../access/policy.js";
import { type Reply, replyOf } from "../port/reply.js";
import { type Caller, type CommandSpec, type Handler, tableOf, unquoted } from "./call.js";

const UNITS = ["B", "KB", "MB", "GB", "TB"];

const stats: Handler = async (caller, name) => {
  const {
    collections: found,
    total,
    ignoresDefaults,
    unreachable = [],
  } = await call<Stats>(caller, "collection_stats", name ? { collection: unquoted(name) } : {});
  const rows = found.map((each): Cell[] => [
    each.name,
    each.count ?? null,
    each.storageSize === undefined ? null : sizeText(each.storageSize),
  ]);
  const notes = !name && total > rows.length ? [`The ${rows.length} largest of ${total} collections.`] : [];
  notes.push(...(ignoresDefaults ? [BEFORE_DEFAULTS] : []), ...unreachable.map(downText));
  return tableReply("Collection stats", ["Collection", "Documents", "Storage"], rows, notes);
};

const collections: Handler = async (caller, glob) => {
  const {
    names,
    groups = [],
    unreachable = [],
  } = glob
    ? await call<CollectionList>(caller, "search_collections", { pattern: unquoted(glob) })
    : await call<CollectionList>(caller, "list_collections", {});
  const rows = [...groups.map(({ pattern, count }) => `${pattern} × ${count}`), ...names].map((name) => [
    name,
  ]);
  const down = unreachable.map(downText);
  if (rows.length > 0) return tableReply("Collections", ["Collection"], rows, down);
  return replyOf({
    text: [glob ? "No collection matches that." : "There are no collections.", ...down].join(" "),
  });
};

const describe: Handler = async (caller, name) => {
  const described = await call<Description>(caller, "describe_collection", { collection: unquoted(name) });
  const { collection, description, filters = [], fields, indexes, failure } = described;
  const meanings = fields.map(meaningOf);
  const isDefined = meanings.some(Boolean);
  const fieldRows = fields.map(({ path, types, frequency }, at) => [
    path,
    types.join(", "),
    frequency > 0 ? percent(frequency) : "",
    ...(isDefined ? [meanings[at] ?? ""] : []),
  ]);
  const fieldColumns = ["Field", "Types", "Present", ...(isDefined ? ["Meaning"] : [])];
  const fieldNotes = [
    ...(description ? [description] : []),
    failure || fields.length === 0 ? whyNoSamples(described) : "From a sample of the documents.",
  ];
  const filterRows = filters.map((each) => [
    each.name,
    each.kind,
    each.description ?? (each.filter ? JSON.stringify(each.filter) : "always applies here"),
  ]);
  const indexRows = indexes.map((index) => [
    index.name,
    JSON.stringify(index.key),
    index.unique ? "yes" : "no",
  ]);
  const others = [
    tableOf("Defaults and segments", ["Name", "Kind", "Meaning"], filterRows),
    tableOf("Indexes", ["Name", "Keys", "Unique"], indexRows),
  ];
  return replyOf({
    tables: [
      tableOf(`Fields of ${collection}`, fieldColumns, fieldRows, fieldNotes),
      ...others.filter(({ rows }) => rows.length > 0),
    ],
  });
};

function meaningOf({ description, references, labels = [] }: Description["fields"][number]): string {
  const facts = [
    ...(references ? [`refers to ${references}`] : []),
    ...labels.map((pair) => pair.join(" = ")),
  ].join(", ");
  return description && facts ? `${description} (${facts})` : (description ?? facts);
}

/** Commands take the same path as the model, under the same policy. */
async function call<Data>({ services, policy, prefix }: Caller, tool: string, input: object): Promise<Data> {
  const { data, error } = await services.mongoTools.execute(tool, input, { turn: turnContext(policy) });
  if (error === undefined) return data as Data;
  throw new MangoError(error.replaceAll(/Call (?:list|search)_collections/g, `Use ${prefix}collections`));
}

function tableReply(title: string, columns: string[], rows: Cell[][], notes: string[] = []): Reply {
  return replyOf({ tables: [tableOf(title, columns, rows, notes)] });
}

function sizeText(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${UNITS[power]}`;
}

/** Never rounds to "all" or "none". */
function percent(share: number): string {
  return `${share === 1 ? 100 : Math.min(99, Math.max(1, Math.round(share * 100)))}%`;
}

const COLLECTION = { name: "collection", description: "A collection's name", collection: true };

export const DATA_COMMANDS: CommandSpec[] = [
  {
    name: "stats",
    description: "Document counts and storage sizes",
    arguments: [{ ...COLLECTION, required: false }],
    run: stats,
  },
  {
    name: "collections",
    description: "List the collections",
    arguments: [{ name: "glob", description: "A pattern, such as order*", required: false }],
    run: collections,
  },
  {
    name: "describe",
    description: "A collection's fields and indexes",
    arguments: [{ ...COLLECTION, required: true }],
    run: describe,
  },
];
