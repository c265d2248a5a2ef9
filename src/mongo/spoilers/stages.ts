import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import { entriesWithin, isDocument } from "../../base/documents.js";
import { isWithin, pathsInFilter } from "../../base/paths.js";
import { renameInFilter } from "../language/rewrite.js";
import { conditionsOf } from "../language/values.js";
import { type Inspection, listsOn, SIMILAR } from "./inspections.js";

/** In the server's error when a query meets a suspect document. The number of the read follows it. */
export const TRIPPED = "mango-suspect-";
/** Where a census keeps each document as it is stored. */
const STORED = "_mangoStored";

/** One reading of a collection: the conditions that choose its documents, and the stages that follow them. */
export class InspectedRead {
  readonly #conditions: Document[];
  readonly #rest: Document[];

  constructor(
    private readonly pipeline: Document[],
    readonly inspections: Inspection[],
  ) {
    const end = pipeline.findIndex((stage) => !stage.$match);
    const leading = end < 0 ? pipeline : pipeline.slice(0, end);
    this.#conditions = leading.flatMap(({ $match }) => conditionsOf($match));
    this.#rest = pipeline.slice(leading.length);
  }

  /**
   * The same pipeline, but it fails at the first suspect document, also one that an odd value would have kept out.
   * Clean data then costs a few tests for each document, and no second scan.
   */
  guarded(number: number): Document[] {
    const { path } = (this.inspections[0] as Inspection).use;
    // The server would work out a constant at once, and fail for every query.
    const fail = { $toInt: { $concat: [`${TRIPPED}${number}-`, { $type: `$${path}` }] } };
    const tests = this.inspections.flatMap(({ isTidy }) => isTidy ?? []);
    const suspect = this.inspections.flatMap((each) => (each.isTidy ? [] : each.suspect));
    const unlessOdd = (result: unknown): Document => ({ $cond: [{ $and: tests }, result, fail] });
    // A stage of its own is quicker, but nothing after it can use an index, as a sort may.
    const isGrouped = this.#rest.find((stage) => stage.$group ?? stage.$sort)?.$group !== undefined;
    const trips = [
      ...(suspect.length > 0 ? [{ $or: [{ $nor: suspect }, { $expr: fail }] }] : []),
      ...(tests.length > 0 && !isGrouped ? [{ $expr: unlessOdd(true) }] : []),
    ];
    const apart = tests.length > 0 && isGrouped ? [{ $redact: unlessOdd("$$KEEP") }] : [];
    // The guard stops at every document that has no date, so a test for one has nothing left to do.
    const needless = this.inspections.flatMap(({ use }) =>
      use.role === "time" && use.isNeeded ? { $expr: { $gt: [`$${use.path}`, null] } } : [],
    );
    const conditions = this.#conditions.filter(
      (each) => !needless.some((test) => isDeepStrictEqual(each, test)),
    );
    return [matchOf([...conditions.map((each) => this.#widened(each)), ...trips]), ...apart, ...this.#rest];
  }

  /** The same pipeline over plain values. */
  mended(): Document[] {
    const tested = this.#conditions.filter((condition) => this.#testedIn(condition).length > 0);
    return [this.widened, ...this.#mends, matchOf(tested), ...this.#rest];
  }

  /** The documents that it reads, and those that an odd value may have kept out. */
  get widened(): Document {
    return matchOf(this.#conditions.map((condition) => this.#widened(condition)));
  }

  /** The same read with some of its inspections, if any are left. */
  only(test: (inspection: Inspection) => boolean): InspectedRead | undefined {
    const some = this.inspections.filter(test);
    return some.length > 0 ? new InspectedRead(this.pipeline, some) : undefined;
  }

  /** The documents that it reads as they are stored. */
  get chosen(): Document {
    return matchOf(this.#standalone);
  }

  /** Stages that count each kind of odd value, in the documents that are read or that would be once mended. */
  census(): Document[] {
    const stored = (path: string): string => `${STORED}.${path}`;
    const codesOf = ({ use, codeOf }: Inspection, at: number): Document => ({
      $map: { input: valuesAt(stored(use.path), use), in: { at, code: codeOf("$$this"), value: "$$this" } },
    });
    const matters = this.#standalone.flatMap((condition) => {
      const tested = this.#testedIn(condition).map((each) => this.inspections.indexOf(each));
      // No condition can tell whether such a document would have been read.
      const needsDate = this.#testedIn(condition).some(({ use }) => use.role === "time" && use.isNeeded);
      const codes = [/^unreadable/, ...(needsDate ? ["undated", "no-time"] : [])];
      const isUnread = { _all: { $elemMatch: { at: { $in: tested }, code: { $in: codes } } } };
      // A similar value is reported, but its document is not read, so its other values do not matter.
      const isSimilar = { "_found.at": { $in: tested }, "_found.code": SIMILAR };
      return tested.length > 0
        ? [{ $or: [condition, renameInFilter(condition, stored), isUnread, isSimilar] }]
        : [];
    });
    const isListed = { $in: ["$_found.code", [SIMILAR, "other-spelling"]] };
    return [
      matchOf([...this.#standalone.map((each) => this.#widened(each)), { $or: this.#suspect }]),
      { $set: { [STORED]: "$$ROOT" } },
      { $set: { _all: { $concatArrays: this.inspections.map(codesOf) } } },
      ...this.#mends,
      { $set: { _found: "$_all" } },
      { $unwind: "$_found" },
      matchOf([{ "_found.code": { $ne: null } }, ...matters]),
      {
        $group: {
          _id: {
            at: "$_found.at",
            code: "$_found.code",
            value: { $cond: [isListed, "$_found.value", null] },
          },
          count: { $sum: 1 },
          example: { $min: "$_found.value" },
        },
      },
      { $sort: { count: -1, _id: 1 } },
    ];
  }

  get #suspect(): Document[] {
    return this.inspections.flatMap(({ suspect }) => suspect);
  }

  get #standalone(): Document[] {
    return this.#conditions.filter((condition) => !isCorrelated(condition));
  }

  get #mends(): Document[] {
    return this.inspections.flatMap(({ use, mend }) => {
      const [first = "", ...rest] = use.path.split(".");
      return use.role === "currency"
        ? []
        : [{ $set: { [first]: mendedAt(`$${first}`, rest, mend, listsOn(use)) } }];
    });
  }

  #testedIn(condition: Document): Inspection[] {
    const paths = pathsInFilter(condition);
    return this.inspections.filter(
      ({ use }) => use.role !== "currency" && paths.some((path) => isWithin(use.path, path)),
    );
  }

  #widened(condition: Document): Document {
    const [test]: unknown[] = Object.values(condition);
    // An odd value is unequal to everything already, and a join must keep its index.
    const isExclusion = isDocument(test) && Object.keys(test).every((key) => key === "$ne" || key === "$nin");
    const suspect =
      isExclusion || isCorrelated(condition) ? [] : this.#testedIn(condition).flatMap((each) => each.missed);
    return suspect.length > 0 ? { $or: [condition, ...suspect] } : condition;
  }
}

/** Whether a condition reads a variable of the join that it is in, and so has no meaning outside it. */
function isCorrelated(condition: Document): boolean {
  const entries = condition.$expr === undefined ? [] : [...entriesWithin(condition)];
  const declared = entries.flatMap(([key, value]) =>
    key === "as" ? [value] : key === "vars" ? Object.keys(value as Document) : [],
  );
  return entries.some(([, value]) => {
    const variable = typeof value === "string" && /^\$\$([a-z]\w*)/.exec(value)?.[1];
    return variable && !["this", "value", ...declared].includes(variable);
  });
}

function matchOf(conditions: Document[]): Document {
  return { $match: conditions.length > 0 ? { $and: conditions } : {} };
}

/** An expression for the list of all values at a path, through the lists on the way. */
function valuesAt(path: string, use: Inspection["use"]): unknown {
  const items = { $concatArrays: ["$$value", { $cond: [{ $isArray: "$$this" }, "$$this", ["$$this"]] }] };
  return listsOn(use)
    .filter(Boolean)
    .reduce<unknown>((input) => ({ $reduce: { input, initialValue: [], in: items } }), [`$${path}`]);
}

/** `value` with what lies at `rest` inside it mended. What is missing stays missing. */
function mendedAt(
  value: string,
  rest: string[],
  mend: Inspection["mend"],
  [isList, ...lists]: boolean[],
): unknown {
  const [key, ...deeper] = rest;
  const one = (item: string): unknown => {
    if (key === undefined) return { $cond: [{ $gt: [item, null] }, mend(item), item] };
    const merged = { $mergeObjects: [item, { [key]: mendedAt(`${item}.${key}`, deeper, mend, lists) }] };
    return { $cond: [{ $eq: [{ $type: item }, "object"] }, merged, item] };
  };
  if (!isList) return one(value);
  const as = `item${rest.length}`;
  const each = { $map: { input: { $cond: [{ $isArray: value }, value, [value]] }, as, in: one(`$$${as}`) } };
  const unwrapped = {
    $cond: [{ $isArray: value }, "$$all", { $cond: [{ $gt: [value, null] }, { $first: "$$all" }, value] }],
  };
  return { $let: { vars: { all: each }, in: unwrapped } };
}
