import type { Document } from "mongodb";
import type { Database } from "../mongo/database.js";
import type { PathRead } from "../results/table.js";
import type { Hide, ToolContext } from "../tools/context.js";
import type { ToolRegistry } from "../tools/registry.js";
import { drawnMarks } from "./drawn.js";
import { inputOf, type Lesson, rowsMark, type SavedCall, titledByQuestion } from "./entry.js";
import { meaningOf } from "./meaning.js";
import type { Obstacle } from "./obstacle.js";
import { isRefusal, Probes, unlessDown, unlessRefused } from "./probes.js";
import { collectionsIn, type Literal } from "./query/literals.js";
import { isStated, valuesOf } from "./query/sources.js";
import { hasOnlyKnownWords } from "./row-names.js";
import { type Place, type Sought, soughtIn } from "./sought.js";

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

/** Holds saved calls against the data as one asker may see it now. It lasts one turn. */
export class Inspector {
  readonly probes: Probes;

  constructor(
    readonly database: Database,
    readonly tools: ToolRegistry,
    readonly hide: Hide,
    context: Partial<ToolContext> = {},
  ) {
    this.probes = new Probes(database, hide, context);
  }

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

  /** The names of the collections that calls read, and the paths of all their fields. */
  async namesOf({ calls }: Calls): Promise<{ collections: string[]; fields: string[] }> {
    const requests = await Promise.all(
      calls.map(async (call) => (await unlessRefused(this.#requestsOf(call))) ?? inputOf(call)),
    );
    const collections = collectionsIn(requests);
    return {
      collections,
      fields: (await Promise.all(collections.map((name) => this.probes.fieldsOf(name)))).flat(),
    };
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
    return values.every(isSafe) && (await this.probes.absent(sought, true)).length === 0;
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
}
