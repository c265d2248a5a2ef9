import type { Warning } from "../../../results/table.js";
import { isNumeric } from "../../language/values.js";
import { type Account, isGrouping, stepsBefore } from "../../lineage/account.js";
import {
  ancestryOf,
  constantOf,
  fieldBeside,
  isSame,
  operationsBehind,
  originOf,
  pathTo,
  storedBehind,
} from "../../lineage/origin.js";
import {
  isArray,
  itemsOf,
  type Operation,
  type Shape,
  type Stored,
  storedIn,
  subjectOf,
  type TracedStage,
  type Variant,
} from "../../lineage/shape.js";
import { type Evidence, FIRST_DOCUMENTS, groupKeyAt, totalsIn, warnOfEach, wordsOf } from "./check.js";

/** Weights count once for each use, so any join rightly repeats them. So does a price that is looked up. */
const WEIGHT = /^(rate|weight|credits?|grade\w*)$/;
const PRICE = /^(price|cost)$/;
const AMOUNTS = new Set(["price", "amount", "total", "subtotal", "cost", "qty", "quantity", "cents"]);

/** The step that may repeat a value. It `isLikely` to if the sample shows repeats, and not merely fails to rule them out. */
interface Cause {
  step: TracedStage;
  isLikely: boolean;
  isJoin?: boolean;
}

/** An amount that is summed or averaged after an `$unwind` or a join has put it in several rows. */
export function repeatedAmounts(evidence: Evidence): Promise<Warning[]> {
  const { account, isBlank } = evidence;
  const terms = totalsIn(account).flatMap((total) =>
    termsOf(total.operands.flat(), isItemAt(total.step)).map((term) => ({ total, term })),
  );
  return warnOfEach(isBlank ? [] : terms, async ({ total, term }) => {
    const amounts = amountsIn(term, isItemAt(total.step));
    const causes = amounts.map((amount) => causeOf(amount, total.step, account));
    const [[amount], [cause]] = [amounts, causes];
    // A parent's value times an item's is the item's own.
    if (!amount || !cause || !causes.every(Boolean)) return undefined;
    const words = amount.kind === "stored" ? wordsOf(amount.path) : [];
    if (cause.isJoin && words.some((word) => WEIGHT.test(word) || (cause.step.join && PRICE.test(word))))
      return undefined;
    if (!((await isRepeated(total, amount, cause, evidence)) ?? cause.isLikely)) return undefined;

    const subject = subjectOf(storedBehind([amount]), "An earlier total");
    const [reason, remedy] = cause.isJoin
      ? ["each document that is joined to it", "Take it in its own collection, before the join"]
      : [
          `each item of ${unwoundPath(cause.step)}`,
          "Use the items' own figure, or take it before the $unwind",
        ];
    return {
      code: "repeated-amount",
      subject,
      forModel: `${subject} is repeated for ${reason}, so ${total.operator} counts it more than once. ${remedy}, or first $group by its document's _id with $first.`,
      forReader: `Some values of ${subject} are counted more than once in this figure.`,
    };
  });
}

/** Whether an operation made a part of an array that was then unwound. Each item has its own, whatever it is made from. */
function isItemAt(step: TracedStage): (origin: Operation) => boolean {
  const arrays = stepsBefore(step).flatMap(({ unwound = [] }) => unwound);
  const made = new Set(operationsBehind(arrays, () => false));
  return (origin) => made.has(origin);
}

/** The parts that are added up to make a value. Each is repeated, or not, whatever the others are. */
function termsOf(value: Shape, isItem: (origin: Operation) => boolean): Shape[] {
  const terms = new Set([value]);
  for (const term of terms) {
    const origin = originOf(term);
    // A difference, such as the time from an order to each parcel, belongs to the item.
    if (origin?.operator !== "$add" || isItem(origin)) continue;
    terms.delete(term);
    for (const operand of origin.operands) terms.add(operand);
  }
  return [...terms];
}

/** The stored values and earlier totals that go into a term. None if it is a share, which is meant to be repeated. */
function amountsIn(term: Shape, isItem: (origin: Operation) => boolean): Variant[] {
  const isPerRow = (origin: Operation): boolean => !origin.isAccumulator && !isItem(origin);
  const isShare = operationsBehind(term, isPerRow).some(
    ({ operator, operands: [, divisor = []] }) => operator === "$divide" && constantOf(divisor) === undefined,
  );
  if (isShare) return [];
  return ancestryOf(term, isPerRow).filter(
    (variant) =>
      (variant.kind === "stored" && variant.field) ||
      (variant.kind === "computed" && variant.origin && !isPerRow(variant.origin)),
  );
}

function causeOf(value: Variant, step: TracedStage, account: Account): Cause | undefined {
  for (const earlier of stepsBefore(step)) {
    if (isGrouping(earlier)) {
      // A group leaves one row for each document only if it has no other key than the document's.
      const isSplit = value.kind === "stored" && (account.groupingAt(earlier)?.parts.size ?? 0) > 1;
      const cause = isSplit ? causeOf(value, earlier, account) : undefined;
      return cause && { ...cause, isLikely: false };
    }
    if (earlier.unwound && !isInside(value, earlier.unwound)) {
      const cause = multiplies(earlier, account);
      if (cause) return cause;
    }
    if (earlier.join && storedBehind([value]).some(({ feed }) => feed === earlier.join?.feed)) {
      const [key] = keysOf(earlier, account).flatMap(({ ours }) => storedBehind(ours));
      const isOnce = key && isUnique(key, earlier, account) && !causeOf(key, earlier, account);
      return !key || isOnce ? undefined : { step: earlier, isJoin: true, isLikely: !key.field?.isUnique };
    }
  }
  return undefined;
}

function isInside(value: Variant, array: Shape): boolean {
  const items = itemsOf(array);
  return items.some((item) => isSame(item, value)) || pathTo(value, items) !== undefined;
}

/** Whether an `$unwind` can make several rows of one. After a join to a unique key it cannot. */
function multiplies(unwind: TracedStage, account: Account): Cause | undefined {
  const join = stepsBefore(unwind).find(({ written }) => written?.$lookup?.as === unwoundPath(unwind));
  if (!join?.join?.last) return isArray(unwind.unwound ?? []) ? { step: unwind, isLikely: true } : undefined;
  const inner = [join.join.last, ...stepsBefore(join.join.last)];
  if (
    join.asOf ||
    inner.some(
      (step) => step.written?.$limit === 1 || step.name === "$count" || step.written?.$group?._id === null,
    )
  )
    return undefined;
  const keys = keysOf(join, account).flatMap(({ ours, theirs }) =>
    isArray(ours) && storedIn(ours).length > 0 ? [] : storedIn(theirs),
  );
  if (keys.some((key) => isUnique(key, join, account))) return undefined;
  return { step: unwind, isJoin: true, isLikely: !keys.some(({ field }) => field?.isUnique) };
}

/** The keys that a join matches, whether as its own fields or in its pipeline. */
function keysOf(step: TracedStage, { pairs }: Account): { ours: Shape; theirs: Shape }[] {
  const isTheirs = (shape: Shape): boolean =>
    storedBehind(shape).some(({ feed }) => feed === step.join?.feed);
  const inner = step.join?.last ? [step.join.last, ...stepsBefore(step.join.last)] : [];
  return pairs.flatMap(({ operator, left, right, step: where }) => {
    if (where !== step && !(operator === "$eq" && inner.includes(where))) return [];
    if (isTheirs(left) === isTheirs(right)) return [];
    return isTheirs(right) ? { ours: left, theirs: right } : { ours: right, theirs: left };
  });
}

/** In a part of a large collection, even a key that repeats can look unique. */
function isUnique(key: Stored, step: TracedStage, account: Account): boolean {
  const group = stepsBefore(step).find(isGrouping);
  if (key.isKey && group) return account.groupingAt(group)?.parts.size === 1;
  return key.path === "_id" || (key.dataset.isWhole && key.field?.isUnique === true);
}

function unwoundPath({ written }: TracedStage): string {
  return String(written?.$unwind?.path ?? written?.$unwind).slice(1);
}

/** Whether one document really comes twice in one group. Undefined if that cannot be found out. */
async function isRepeated(
  total: Operation,
  amount: Variant,
  cause: Cause,
  { account, look }: Evidence,
): Promise<boolean | undefined> {
  const { step, operator } = total;
  // In a sum of several terms, the others differ from row to row.
  const path = originOf(total.operands.flat())?.operator === "$add" ? pathTo(amount, step.input) : undefined;
  const written = path ? `$${path}` : total.written;
  const origin = amount.kind === "computed" ? amount.origin : undefined;
  const identity =
    amount.kind === "stored"
      ? [fieldBeside(amount, "_id")]
      : [...((origin && account.groupingAt(origin.step))?.parts.values() ?? [])].map(([part]) => part);
  const paths = identity.map((part) => part && pathTo(part, step.input));
  if (paths.length === 0 || !paths.every(Boolean)) return undefined;
  const key = operator === "$sum" && isSplitByLine(total, cause, account) ? null : groupKeyAt(step, account);
  const rows = await look(step, [
    FIRST_DOCUMENTS,
    { $group: { _id: { key, id: paths.map((part) => `$${part}`), value: written }, times: { $sum: 1 } } },
    { $match: { "_id.value": { $nin: operator === "$sum" ? [null, 0] : [null] } } },
    { $group: { _id: "$_id.key", most: { $max: "$times" }, least: { $min: "$times" } } },
    // An average is unharmed if every value is repeated as often as the others.
    { $match: { $expr: { $gt: ["$most", operator === "$sum" ? 1 : "$least"] } } },
    { $limit: 1 },
  ]);
  return rows && rows.length > 0;
}

/** An order's total under each of its tags is fair. Under each of its lines, which have amounts of their own, it is not. */
function isSplitByLine({ step }: Operation, { step: { unwound = [] } }: Cause, account: Account): boolean {
  const keys = storedBehind([...(account.groupingAt(step)?.parts.values() ?? [])].flat());
  const fields = storedIn(unwound).flatMap(({ field }) => [...(field?.children ?? [])]);
  return (
    keys.some((key) => isInside(key, unwound)) &&
    fields.some(
      ([name, { types }]) => types.some(isNumeric) && wordsOf(name).some((word) => AMOUNTS.has(word)),
    )
  );
}
