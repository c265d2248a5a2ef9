import type { Document } from "mongodb";
import { entriesWithin } from "../base/documents.js";
import { inAnyCase } from "../base/operators.js";
import { isToolError } from "../base/tool-error.js";
import { type Field, fieldAt } from "../mongo/catalog/schema.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { mongoTools } from "../mongo/tools/tools.js";
import type { PathRead } from "../results/table.js";
import { isUnreachable } from "../store/connect.js";
import type { Hide, TurnContext } from "../tools/context.js";
import type { ToolRegistry } from "../tools/registry.js";
import { drawnMarks } from "./drawn.js";
import { inputOf, type Lesson, rowsMark, type SavedCall, titledByQuestion } from "./entry.js";
import { meaningOf } from "./meaning.js";
import type { Obstacle } from "./obstacle.js";
import { collectionsIn, type Literal } from "./query/literals.js";
import { isStated, valuesOf } from "./query/sources.js";
import { hasOnlyKnownWords } from "./row-names.js";
import { type Place, type Sought, soughtIn } from "./sought.js";

const MAX_SPELLINGS = 200;
const MAX_SOUGHT = 50;

type Calls = Pick<Lesson, "calls">;

/** How saved calls fit today's schema and definitions. */
export interface Fit {
  misfit?: Obstacle | undefined;
  reads: PathRead[];
  /** The paths that it reads and that no document has. */
  lost?: Place[];
  meaning?: string | undefined;
  drawn?: string[];
  sought: Sought[];
  /** Texts that it looks for, and that cannot be looked up by themselves. */
  unplaced?: string[];
  /** Its literals that fix a date. Undefined if it was refused. */
  fixedDates?: string[];
}

/** Holds saved calls against the data as one asker may see it now. It keeps what it looks up, so it lasts one turn. */
export class Inspector {
  readonly #known = new Map<string, Promise<unknown>>();

  constructor(
    readonly database: Database,
    readonly tools: ToolRegistry,
    readonly hide: Hide,
    private readonly context: { signal?: AbortSignal; turn?: TurnContext } = {},
  ) {}

  /** Whether a lesson shows nothing that is hidden. `isAsked` says that the asker typed its question. */
  readonly permits = async (lesson: Lesson, isAsked: boolean): Promise<boolean> => {
    const judge = async (): Promise<boolean> =>
      (await this.readsNothingHidden(lesson)) &&
      (!this.#isFromOtherRows(lesson) || this.#namesOnlyPermittedRows(lesson, isAsked));
    return isAsked ? judge() : ((await unlessDown(judge())) ?? false);
  };

  /** A lesson's calls as they may be shown here. A title from under other row filters may name one of those rows. */
  callsOf(lesson: Lesson): SavedCall[] {
    return this.#isFromOtherRows(lesson) ? titledByQuestion(lesson) : lesson.calls;
  }

  async readsNothingHidden({ calls }: Calls): Promise<boolean> {
    for (const call of calls) {
      const requests = await this.#requestsOf(call).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        return false as const;
      });
      // A tool refuses what it may not read. One that does not say what it reads is judged by the input's words.
      if (requests === false) return false;
      for (const request of requests ?? [inputOf(call)]) {
        if (!(await this.database.permits(request, this.hide))) return false;
      }
    }
    return true;
  }

  async fitOf({ calls }: Calls): Promise<Fit> {
    try {
      const checked = await Promise.all(calls.map((call) => this.#check(call)));
      const lost = checked.flatMap((each) => each.lost ?? []);
      const missing = [...new Set(lost.map(({ collection, path }) => `${collection}.${path}`))].join(", ");
      const reads = checked.flatMap((each) => each.reads);
      return {
        misfit: missing ? { code: "missing", detail: missing } : undefined,
        reads,
        lost,
        drawn: drawnMarks(this.database.definitions, reads),
        meaning: meaningOf(calls, this.database.definitions),
        sought: checked.flatMap(({ sought }) => sought),
        fixedDates: checked.flatMap(({ fixedDates = [] }) => fixedDates),
        unplaced: checked.flatMap(({ unplaced = [] }) => unplaced),
      };
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return { misfit: { code: "refused", detail: error.message }, reads: [], sought: [] };
    }
  }

  /** Like `fitOf`, and also compares the paths that it read when it was learned with the data. */
  async fitSince(lesson: Lesson): Promise<Fit> {
    const change = await unlessRefused(this.database.changedSince(lesson.reads, this.hide));
    return change
      ? { misfit: { code: "changed", detail: change }, reads: [], sought: [] }
      : this.fitOf(lesson);
  }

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

  /** The names of the collections that calls read, and the paths of all their fields. */
  async namesOf({ calls }: Calls): Promise<{ collections: string[]; fields: string[] }> {
    const requests = await Promise.all(
      calls.map(async (call) => (await unlessRefused(this.#requestsOf(call))) ?? inputOf(call)),
    );
    const collections = collectionsIn(requests);
    return {
      collections,
      fields: (await Promise.all(collections.map((name) => this.fieldsOf(name)))).flat(),
    };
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

  #isFromOtherRows({ rows }: Lesson): boolean {
    const mark = rowsMark(this.hide);
    return mark !== undefined && mark !== rows;
  }

  #requestsOf(call: SavedCall): Promise<unknown[] | undefined> {
    return this.tools.readsOf(call.tool, inputOf(call), this.hide);
  }

  async #check(call: SavedCall): Promise<Fit> {
    const requests = ((await this.#requestsOf(call)) ?? []) as Document[];
    const checks = await Promise.all(requests.map((request) => this.database.check(request, this.hide)));
    return {
      reads: checks.flatMap(({ reads }) => reads),
      lost: checks.flatMap(({ lost }) => lost),
      fixedDates: checks.flatMap(({ fixedDates }) => fixedDates),
      unplaced: inputOf(call).collection ? checks.flatMap(({ unplaced }) => unplaced) : [],
      sought: checks.flatMap((check, at) => soughtIn(requests[at] as Document, check)),
    };
  }

  /** A lesson from under other row filters may name a customer of another region, in its question or its query. */
  async #namesOnlyPermittedRows(lesson: Lesson, isAsked: boolean): Promise<boolean> {
    if (lesson.frozen || lesson.earlier.length > 0) return false;
    const values = lesson.calls.flatMap((call) => valuesOf(inputOf(call)));
    const { sought } = values.length > 0 ? await this.fitOf(lesson) : { sought: [] };
    if (!isAsked && !hasOnlyKnownWords(lesson.question, await this.#wordsOf(lesson, sought))) return false;
    const isSafe = (literal: Literal): boolean =>
      sought.some(({ text, condition }) => text === String(literal.value) || condition === literal.value) ||
      (isAsked && isStated(literal, lesson.question));
    return values.every(isSafe) && (await this.absent(sought, true)).length === 0;
  }

  /** What its queries name. Titles and the names of columns are left out, since the model takes them from the question. */
  async #wordsOf(lesson: Lesson, sought: Sought[]): Promise<string[]> {
    const { collections, fields } = await this.namesOf(lesson);
    const numbers = lesson.calls.flatMap(
      (call) => JSON.stringify({ ...inputOf(call), show: 0 }).match(/\b\d+\b/g) ?? [],
    );
    const values = sought.map(({ text, condition }) => (typeof condition === "string" ? condition : text));
    return [...collections, ...fields, ...this.database.definitions.metrics.keys(), ...values, ...numbers];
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

function isRefusal(error: unknown): error is Error {
  return isToolError(error) && !isUnreachable(error);
}

async function unlessRefused<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return undefined;
  }
}

/** An example about a server that is down must not cost a question, or a command, about another. */
export async function unlessDown<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!isUnreachable(error)) throw error;
    return undefined;
  }
}
