import type { Document } from "mongodb";
import { isDocument } from "../../../base/documents.js";
import { lastNameOf } from "../../../base/text.js";
import { digitlessWordsOf } from "../../../english/names.js";
import type { Warning } from "../../../results/table.js";
import type { Calendar } from "../../../time/calendar.js";
import type { Prepared } from "../../bind/query.js";
import type { VisibleReader } from "../../catalog/visible-reader.js";
import type { Request } from "../../language/request.js";
import type { Account } from "../../lineage/account.js";
import { isSame } from "../../lineage/origin.js";
import { isArray, itemsOf, type Operation, type TracedStage } from "../../lineage/shape.js";

/** A query that has run, and the means to look further. */
export interface Outcome {
  request: Request;
  prepared: Prepared;
  rows: Document[];
  /** The row after the last, if there is one. It is fetched only where the query's limit could cut through a tie. */
  spareRows?: Document[];
  /** Reads the rows that the policy permits, with no defaults and no masks. */
  reader: VisibleReader;
  /**
   * Runs another request under the same policy and defaults. Undefined if it is refused or takes long.
   * A patient one has the query's own time limit.
   */
  probe: (request: Request, options?: { isPatient: boolean }) => Promise<Document[] | undefined>;
}

export interface Evidence extends Outcome {
  account: Account;
  calendar: Calendar;
  /** Whether there are no rows, or one of nothing but zeros. */
  isBlank: boolean;
  /** Runs stages on the documents that enter a step. Undefined if that cannot be done quickly. */
  look: (
    step: TracedStage,
    stages: Document[],
    options?: { isPatient: boolean },
  ) => Promise<Document[] | undefined>;
}

/** Finds one way in which a query that the server runs happily gives a wrong answer. */
export type Check = (evidence: Evidence) => Warning[] | Promise<Warning[]>;

/** A look for a fault reads no more documents than this. */
export const FIRST_DOCUMENTS = { $limit: 20_000 };
export const PROBE_ROWS = 2000;

/** A check that examines each of several things, and may have to wait for each. */
export async function warnOfEach<Item>(
  items: Item[],
  examine: (item: Item) => Promise<Warning | undefined>,
): Promise<Warning[]> {
  return (await Promise.all(items.map(examine))).filter((warning) => warning !== undefined);
}

/** Whether a suspicion stands: the stages find a document, or cannot be run. */
export async function isUnrefuted(
  { look }: Evidence,
  step: TracedStage,
  stages: Document[],
): Promise<boolean> {
  return (await look(step, [...stages, { $limit: 1 }]))?.length !== 0;
}

/** What a `$match` asks besides its condition on the path. */
export function otherConditions({ written }: TracedStage, path: string | undefined): Document {
  const filter: unknown = written?.$match;
  const entries = isDocument(filter) ? Object.entries(filter) : [];
  return Object.fromEntries(
    entries.filter(([key]) => key !== path && (!key.startsWith("$") || key === "$segment")),
  );
}

export function isSumOrAverage({ operator }: Operation): boolean {
  return /^\$(sum|avg|stdDev)/.test(operator);
}

/** The accumulators that add up or average a value over documents, at once or by collecting it for a later sum. */
export function totalsIn({ operations }: Account): Operation[] {
  const ofLists = operations.filter((operation) => !operation.isAccumulator && isSumOrAverage(operation));
  return operations.flatMap((operation) => {
    if (!operation.isAccumulator) return [];
    if (isSumOrAverage(operation) || /^\$(median|percentile)$/.test(operation.operator)) return operation;
    const pushed = operation.operator === "$push" ? operation.operands.flat() : [];
    const later = ofLists.find(
      ({ operands: [list = []] }) =>
        isArray(list) && itemsOf(list).some((item) => pushed.some((value) => isSame(value, item))),
    );
    return later ? { ...operation, operator: later.operator } : [];
  });
}

/** The key that an accumulator's documents are grouped by, as the request has it. */
export function groupKeyAt(step: TracedStage, account: Account): unknown {
  return account.groupingAt(step)?.written ?? null;
}

export function ignoresCase({ collation }: Request): boolean {
  return (collation?.strength ?? 3) < 3 && !collation?.caseLevel;
}

/** The values at a dotted path, through any arrays on the way. */
export function valuesAt(value: unknown, path: string): unknown[] {
  let values = [value].flat(Infinity);
  for (const key of path.split("."))
    values = values.flatMap((item) => [(item as Document | null | undefined)?.[key]].flat(Infinity));
  return values;
}

/** The lower-case words of a field's own name: `total` and `cents` for `order.totalCents`. */
export function wordsOf(path: string): string[] {
  return digitlessWordsOf(lastNameOf(path));
}
