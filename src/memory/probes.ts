import type { Document } from "mongodb";
import { entriesWithin } from "../base/documents.js";
import { inAnyCase } from "../base/operators.js";
import { isToolError } from "../base/tool-error.js";
import { type Field, fieldAt } from "../mongo/catalog/schema.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { mongoTools } from "../mongo/tools/tools.js";
import { isUnreachable } from "../store/connect.js";
import type { Hide, ToolContext } from "../tools/context.js";
import type { Place, Sought } from "./sought.js";

const MAX_SPELLINGS = 200;
const MAX_SOUGHT = 50;

/** Small questions about the stored data, under one asker's policy. It keeps their answers, so it lasts one turn. */
export class Probes {
  readonly #known = new Map<string, Promise<unknown>>();

  constructor(
    private readonly database: Database,
    private readonly hide: Hide,
    private readonly context: Partial<ToolContext>,
  ) {}

  /** Those of the values that no document holds. One that cannot be looked up is among them only `ifUnsure`. */
  async absent(sought: Sought[], ifUnsure: boolean): Promise<Sought[]> {
    const distinct = [...new Map(sought.map((each) => [JSON.stringify(each), each])).values()];
    const probed = distinct.slice(0, MAX_SOUGHT);
    const found = await Promise.all(probed.map((each) => this.#holds(each, each.condition)));
    return distinct.filter((_, index) => found[index] === false || (ifUnsure && found[index] === undefined));
  }

  /** The one spelling in which a text is stored at a path, ignoring case, or the label that stands for it. */
  async spellingAt(place: Place, typed: string): Promise<string | undefined> {
    const { collection, path } = place;
    const isSame = (text: unknown): text is string =>
      typeof text === "string" && text.trim().toLowerCase() === typed.toLowerCase();
    const labels = [
      ...(this.database.definitions.collections.get(collection)?.fields.get(path)?.values?.values() ?? []),
    ];
    if (labels.length > 0) {
      const [label, another] = labels.filter(isSame);
      return label && !another && (await this.#holds(place, label)) ? label : undefined;
    }
    const filter = { [path]: inAnyCase(typed) };
    const found = await this.query({
      operation: "distinct",
      collection,
      distinct_field: path,
      filter,
      limit: MAX_SPELLINGS,
    });
    if (!found || found.length >= MAX_SPELLINGS) return undefined;
    const [spelling, another] = new Set([...entriesWithin(found)].map(([, value]) => value).filter(isSame));
    return another ? undefined : spelling;
  }

  fieldsOf(collection: string): Promise<string[]> {
    return this.#once(
      ["fields", collection],
      async () => (await unlessRefused(this.database.fieldPaths(collection, this.hide))) ?? [],
    );
  }

  /** What the schema's sample holds at a path, or in whole documents for an empty one. */
  async sampleAt({ collection, path }: Place): Promise<Field | undefined> {
    const dataset = await unlessRefused(plainly(() => this.database.reader(this.hide).dataset(collection)));
    return dataset?.schema && (path ? fieldAt(dataset.schema, path) : dataset.schema);
  }

  /** None of a view or a time series, which would have to be read whole to find them. */
  newestOf(collection: string, limit: number): Promise<Document[]> {
    return this.#once(["newest", collection, limit], async () => {
      const type = await plainly(() => this.database.reader(this.hide).typeOf(collection));
      const request = { operation: "find", collection, sort: { _id: -1 }, limit };
      return (type === "collection" && (await this.query(request))) || [];
    });
  }

  /** The texts and numbers that are stored at a path, as text. Undefined if there are more than `most`. */
  valuesAt({ collection, path }: Place, most: number): Promise<string[] | undefined> {
    return this.#once(["values", collection, path, most], async () => {
      const rows = await this.query({
        operation: "distinct",
        collection,
        distinct_field: path,
        limit: most + 1,
      });
      if (!rows || rows.length > most) return undefined;
      return [...entriesWithin(rows)].flatMap(([, value]) =>
        typeof value === "number" || (typeof value === "string" && value) ? String(value) : [],
      );
    });
  }

  #once<Result>(names: unknown[], work: () => Promise<Result>): Promise<Result> {
    const key = JSON.stringify(names);
    if (!this.#known.has(key)) this.#known.set(key, work());
    return this.#known.get(key) as Promise<Result>;
  }

  async #holds({ collection, path }: Place, condition: unknown): Promise<boolean | undefined> {
    const rows = await this.query({
      operation: "find",
      collection,
      filter: { [path]: condition },
      projection: { [path]: 1 },
      limit: 1,
    });
    return rows && rows.length > 0;
  }

  /** Through the built-in tool, since a team's own may have taken its name. Undefined if it is refused. */
  async query(request: Document): Promise<Document[] | undefined> {
    const { signal = new AbortController().signal, turn } = this.context;
    const runMql = mongoTools(this.database).find(({ name }) => name === "run_mql");
    const own = turn ?? {
      id: "memory",
      hide: this.hide,
      scope: { read: [], write: "" },
      now: new Date(),
      urls: new Set<string>(),
    };
    return (await unlessRefused<{ rows: Document[] }>(runMql?.handler(request, { signal, turn: own })))?.rows;
  }
}

export function isRefusal(error: unknown): error is Error {
  return isToolError(error) && !isUnreachable(error);
}

export function unlessRefused<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return unless(isRefusal, work);
}

/** An example about a server that is down must not cost a question, or a command, about another. */
export function unlessDown<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return unless(isUnreachable, work);
}

async function unless<Result>(
  isExpected: (error: unknown) => boolean,
  work: Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!isExpected(error)) throw error;
    return undefined;
  }
}
