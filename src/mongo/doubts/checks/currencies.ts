import { isWithin } from "../../../base/paths.js";
import { lastNameOf, parentOf } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { namesCurrency, namesExchangeRate } from "../../catalog/hints.js";
import type { Field } from "../../catalog/schema.js";
import { isNumeric } from "../../language/values.js";
import type { Account } from "../../lineage/account.js";
import { ancestryOf, fieldBeside, isSame, pathTo, scalarPathTo, storedBehind } from "../../lineage/origin.js";
import { nameOf, neededBy, type Operation, type Shape, type Stored } from "../../lineage/shape.js";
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
const NOT_MONEY = new Set("count qty quantity items units weight rate percent pct".split(" "));
const CONVERTED = new Set("base home converted normalized normalised reporting".split(" "));
const CODES = new Set("usd eur gbp jpy chf cad aud cny inr brl sek nok dkk pln".split(" "));

/** An amount that is added up with no regard for the currency beside it. */
export interface UnconvertedSum {
  total: Operation;
  amount: Stored;
  currency: Stored;
}

/**
 * However many currencies the sample has. After a union, one total has an entry for each side.
 * `areMoney` says that the totals are, whatever their fields are named.
 */
export function unconvertedSums(account: Account, areMoney = false): UnconvertedSum[] {
  const ofArrays = account.operations.filter(
    (operation) => !operation.isAccumulator && isSumOrAverage(operation),
  );
  return [...totalsIn(account), ...ofArrays].flatMap((total) => {
    const parts = ancestryOf(total.operands.flat(), (origin) => origin.operator !== "$size");
    const inputs = parts.filter((part) => part.kind === "stored");
    if (inputs.some(isRate) || parts.some(({ meaning }) => meaning?.definition.currency)) return [];
    const numbers = inputs.filter(({ field }) => field?.types.some(isNumeric) || field?.isNumberText);
    const named = numbers.filter(isMoney);
    const amounts = named.length > 0 || !areMoney || numbers.some(isConverted) ? named : numbers;
    return amounts.flatMap((amount) => {
      const currency = currencyOf(amount);
      return currency && !isAllowedFor(currency, total, account) ? { total, amount, currency } : [];
    });
  });
}

/** Amounts that are added up although the currency beside them varies. */
export function mixedCurrencies(evidence: Evidence): Promise<Warning[]> {
  const { account, isBlank } = evidence;
  const sums = isBlank ? [] : unconvertedSums(account);
  const firsts = sums.filter((sum) => sums.find(({ total }) => total === sum.total) === sum);
  return warnOfEach(firsts, async ({ total, amount, currency }) => {
    const { step, operator } = total;
    const codes = codesIn(sums.flatMap((sum) => (sum.total === total && sum.currency.field) || []));
    if (codes.length < 2) return undefined;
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

/** A name such as `totalUsd` gives the currency. A format such as USD says only how the amount is drawn. */
function isMoney(stored: Stored): boolean {
  const words = wordsOf(stored.path);
  const { format } = stored.meaning?.definition ?? {};
  const isAmount = format ? /^[A-Z]{3}$/.test(format) : words.some((word) => MONEY.has(word));
  return isAmount && !isConverted(stored) && !words.some((word) => NOT_MONEY.has(word));
}

function isConverted({ path }: Stored): boolean {
  return wordsOf(path).some((word) => CODES.has(word) || CONVERTED.has(word));
}

function isRate({ dataset, path }: Stored): boolean {
  const names = [...path.split("."), lastNameOf(dataset.name)];
  return namesExchangeRate(names.join(".")) || names.flatMap(wordsOf).some((word) => CODES.has(word));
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

/** A sum or an average that passes over the documents for which no rate was in force. */
export function missingRates({ account, look }: Evidence): Promise<Warning[]> {
  const dated = new Set(account.steps.flatMap(({ asOf, join }) => (asOf && join ? join.feed : [])));
  return warnOfEach(dated.size > 0 ? totalsIn(account) : [], async ({ operands, step }) => {
    const needed = neededBy(operands.flat());
    const rate = needed.find(({ feed }) => dated.has(feed));
    const [path, ...others] = [rate, ...needed.filter((each) => each !== rate)].map(
      (each) => each && pathTo(each, step.input),
    );
    if (!rate || !path) return undefined;
    const filter = {
      [path]: null,
      ...Object.fromEntries(others.flatMap((other) => (other ? [[other, { $ne: null }]] : []))),
    };
    const found = await look(step, [{ $match: filter }, { $limit: 1 }, { $project: { _id: 1 } }]);
    if (found?.length === 0) return undefined;
    const sentence = found
      ? `Some documents have no ${path}, since none was in force at their time, and this figure leaves them out.`
      : `This figure leaves out any documents that have no ${path}, and there was no time to check for them.`;
    return {
      code: "missing-rate",
      subject: nameOf(rate),
      forModel: `${sentence} Say so, or use a metric.`,
      forReader: sentence,
    };
  });
}
