import { isWithin } from "../../../base/paths.js";
import { parentOf } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { namesCurrency } from "../../catalog/hints.js";
import type { Field } from "../../catalog/schema.js";
import { isNumeric } from "../../language/values.js";
import type { Account, Operation } from "../../lineage/account.js";
import { fieldBeside, isSame, pathTo, scalarPathTo, storedBehind } from "../../lineage/origin.js";
import { nameOf, type Shape, type Stored } from "../../lineage/shape.js";
import {
  type Evidence,
  groupKeyAt,
  isSumOrAverage,
  isUnrefuted,
  totalsIn,
  warnOfEach,
  wordsOf,
} from "./check.js";

const MONEY = new Set(
  "amount amt total subtotal price cost fee fees revenue value balance salary tax vat paid refund refunded cents gross net charge spend budget mrr arr sum".split(
    " ",
  ),
);
const NOT_MONEY = new Set(
  "count qty quantity items units weight rate percent pct base home converted normalized normalised reporting".split(
    " ",
  ),
);
const RATE = new Set(["rate", "rates", "fx", "exchange"]);
const CODES = new Set("usd eur gbp jpy chf cad aud cny inr brl sek nok dkk pln".split(" "));

/** Amounts that are added up although the currency beside them varies. */
export function mixedCurrencies(evidence: Evidence): Promise<Warning[]> {
  const { account, isBlank } = evidence;
  const ofArrays = account.operations.filter(
    (operation) => !operation.isAccumulator && isSumOrAverage(operation),
  );
  return warnOfEach(isBlank ? [] : [...totalsIn(account), ...ofArrays], async (total) => {
    const { step, operator, operands } = total;
    const inputs = storedBehind(operands.flat(), (origin) => origin.operator !== "$size");
    const amounts = inputs.filter(isMoney);
    const [amount] = amounts;
    // After a union, each side may have one currency of its own.
    const currencies = amounts.flatMap((each) => currencyOf(each) ?? []);
    const codes = codesIn(currencies.flatMap(({ field }) => field ?? []));
    const currency = codes.length > 1 ? currencies[0] : undefined;
    if (!amount || !currency || inputs.some(isRate) || isAllowedFor(currency, total, account))
      return undefined;
    // Other conditions, or the groups themselves, may leave one currency in each figure.
    const path = pathTo(currency, step.input);
    const stages = [
      { $match: { [path ?? ""]: { $ne: null } } },
      total.isAccumulator
        ? { $group: { _id: groupKeyAt(step, account), currencies: { $addToSet: `$${path}` } } }
        : {
            $project: { currencies: { $setUnion: [{ $cond: [{ $isArray: `$${path}` }, `$${path}`, []] }] } },
          },
      { $match: { $expr: { $gt: [{ $size: "$currencies" }, 1] } } },
    ];
    // Within one document, only the items of an array can differ in currency.
    if (!total.isAccumulator && (!path || scalarPathTo(currency, step.input))) return undefined;
    if (path && !(await isUnrefuted(evidence, step, stages))) return undefined;
    return {
      code: "mixed-currencies",
      subject: nameOf(amount),
      forModel: `${operator} mixes the currencies of ${nameOf(amount)}: ${currency.path} holds ${codes.slice(0, 6).join(", ")}. Group by it, keep to one, or convert.`,
      forReader: `This figure mixes amounts of ${nameOf(amount)} that are in different currencies.`,
    };
  });
}

/** A field whose name or definition gives its currency has only that one. */
function isMoney({ path, field, meaning }: Stored): boolean {
  const words = wordsOf(path);
  if (!field?.types.some(isNumeric) || meaning?.definition.format) return false;
  return (
    words.some((word) => MONEY.has(word)) && !words.some((word) => CODES.has(word) || NOT_MONEY.has(word))
  );
}

function isRate({ dataset, path }: Stored): boolean {
  return [...path.split("."), dataset.name]
    .flatMap(wordsOf)
    .some((word) => RATE.has(word) || CODES.has(word));
}

/** The nearest visible currency field, in the amount's own document or one around it. */
function currencyOf(amount: Stored): Stored | undefined {
  const around = amount.dataset.fields.filter(
    ([path]) => namesCurrency(path) && (parentOf(path) === "" || isWithin(amount.path, parentOf(path))),
  );
  const depth = Math.max(...around.map(([path]) => parentOf(path).length));
  const nearest = around.filter(([name]) => parentOf(name).length === depth);
  const [path] = nearest.find(([, field]) => codesIn([field]).length > 1) ?? nearest[0] ?? [];
  return path ? fieldBeside(amount, path) : undefined;
}

function codesIn(fields: Field[]): string[] {
  return [...new Set(fields.flatMap(({ values }) => values.map((code) => code.trim().toUpperCase())))].filter(
    Boolean,
  );
}

/** Whether the query groups by the currency, keeps to one, or branches or joins on it, as a conversion does. */
function isAllowedFor(currency: Stored, { step, operands }: Operation, account: Account): boolean {
  const reads = (shape: Shape): boolean => storedBehind(shape).some((place) => isSame(place, currency));
  const conditions = account.conditions.filter(({ subject }) => reads(subject));
  const [only, another] = conditions;
  return (
    [...(account.groupingAt(step)?.parts.values() ?? []), ...operands].some(reads) ||
    conditions.some((condition) => condition.step.name !== "$match") ||
    (only?.operator === "$eq" && !only.isNegated && !another) ||
    account.pairs.some(({ left, right }) => reads(left) || reads(right))
  );
}
