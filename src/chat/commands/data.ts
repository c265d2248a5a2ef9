import { MangoError } from "../../base/errors.js";
import type { Description } from "../../mongo/tools/describe.js";
import type { Stats } from "../../mongo/tools/stats.js";
import type { Cell } from "../../render/table/table.js";
import { turnContext } from "../access/policy.js";
import { type Reply, replyOf } from "../port/reply.js";
import { type Caller, type CommandSpec, type Handler, tableOf, unquoted } from "./call.js";

interface Listing {
  names: string[];
  groups?: { pattern: string; count: number }[];
}

const UNITS = ["B", "KB", "MB", "GB", "TB"];

const stats: Handler = async (caller, name) => {
  const { collections: found, total } = await call<Stats>(
    caller,
    "collection_stats",
    name ? { collection: unquoted(name) } : {},
  );
  const rows = found.map((each): Cell[] => [each.name, each.count, sizeText(each.storageSize)]);
  const notes = !name && total > rows.length ? [`The ${rows.length} largest of ${total} collections.`] : [];
  return tableReply("Collection stats", ["Collection", "Documents", "Storage"], rows, notes);
};

const collections: Handler = async (caller, glob) => {
  const { names, groups = [] } = glob
    ? await call<Listing>(caller, "search_collections", { pattern: unquoted(glob) })
    : await call<Listing>(caller, "list_collections", {});
  const rows = [...groups.map(({ pattern, count }) => `${pattern} × ${count}`), ...names].map((name) => [
    name,
  ]);
  if (rows.length === 0)
    return replyOf({ text: glob ? "No collection matches that." : "There are no collections." });
  return tableReply("Collections", ["Collection"], rows);
};

const describe: Handler = async (caller, name) => {
  const { collection, fields, indexes } = await call<Description>(caller, "describe_collection", {
    collection: unquoted(name),
  });
  const fieldRows = fields.map(({ path, types, frequency }) => [path, types.join(", "), percent(frequency)]);
  const indexRows = indexes.map((index) => [
    index.name,
    JSON.stringify(index.key),
    index.unique ? "yes" : "no",
  ]);
  return replyOf({
    tables: [
      tableOf(`Fields of ${collection}`, ["Field", "Types", "Present"], fieldRows, [
        "From a sample of the documents.",
      ]),
      ...(indexRows.length > 0 ? [tableOf("Indexes", ["Name", "Keys", "Unique"], indexRows)] : []),
    ],
  });
};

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
