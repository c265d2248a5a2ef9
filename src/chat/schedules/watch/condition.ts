import { MangoError } from "../../../base/errors.js";
import { amountOf } from "../../../english/numbers.js";

export const FORMS = "if above 500, if below 10, if up 20%, if down 20% or if unusual";
const TESTS = {
  above: "above|over|more than|greater than|exceeds|>",
  below: "below|under|less than|fewer than|<",
  up: "up(?: by)?",
  down: "down(?: by)?",
};
const TEST = Object.entries(TESTS)
  .map(([test, words]) => `(?<${test}>${words})`)
  .join("|");
const SUBJECT = String.raw`(?:(?:it|that|it['’]s|(?<column>[\w.]+)) )??(?:(?:is|goes|rises|falls|drops) )?`;
const CONDITION = new RegExp(
  String.raw`(?:(?:^|,? |(?<=\?))(?:if|when(?<=\?,? when)) ${SUBJECT}|(?<=\?) )(?:${TEST})(?![a-z]) ?(?<amount>\S*\d\S*(?: ?%| percent)?)$`,
  "i",
);
const UNUSUAL = /(?:^|,? |(?<=\?))(?:if|when) (?:(?:it|that|anything) (?:is|looks) |it['’]s )?unusual\.?$/i;
/** What follows the question mark is meant as a condition, whatever it says. */
const UNREAD_CONDITION =
  /\?["”']?,? ?((?:if|when|unless|above|below) [^?]*)$|(?:^| )(if (?:above|below|up|down|at least|at most)\b[^?]*)$/i;

/** When a watch alerts, as the person wrote it. */
export type Trigger = Comparison | { test: "unusual" };

export interface Comparison {
  test: keyof typeof TESTS;
  amount: number;
  /** Whether the amount was written with a percent sign, as that of "up" and "down" always is. */
  isPercent: boolean;
  /** The column that was named, where a result has several figures. */
  column?: string;
}

/** Splits "How many failed? if above 500" into the question and its condition, if it ends in one. */
export function splitCondition(text: string): { before: string; condition?: Trigger } {
  const unusual = UNUSUAL.exec(text);
  if (unusual) return { before: text.slice(0, unusual.index), condition: { test: "unusual" } };
  const match = CONDITION.exec(text);
  if (!match?.groups) {
    const [, afterQuestion, unread = afterQuestion] = UNREAD_CONDITION.exec(text) ?? [];
    if (unread) throw unreadable(unread);
    return { before: text };
  }
  const { groups } = match;
  const test = Object.keys(TESTS).find((each) => groups[each]) as Comparison["test"];
  const { amount, isPercent = false } = amountOf(groups.amount ?? "") ?? {};
  if (amount === undefined || (isRelative({ test }) && (!isPercent || amount < 0)))
    throw unreadable(match[0].replace(/^,? /, ""));
  const column = /^(?:is|goes|rises|falls|drops)$/i.test(groups.column ?? "") ? undefined : groups.column;
  return {
    before: text.slice(0, match.index),
    condition: { test, amount, isPercent, ...(column && { column }) },
  };
}

/** Whether it compares a figure with an earlier one. */
export function isRelative({ test }: Pick<Trigger, "test">): boolean {
  return test === "up" || test === "down";
}

/** "above 1,500", or "total up 20%". */
export function conditionText(condition: Trigger): string {
  if (condition.test === "unusual") return condition.test;
  const { test, amount, isPercent, column } = condition;
  const number = amount.toLocaleString("en-US", { maximumFractionDigits: 20 });
  return `${column ? `${column} ` : ""}${test} ${number}${isPercent ? "%" : ""}`;
}

function unreadable(text: string): MangoError {
  return new MangoError(`I cannot read "${text}" as a condition. End with ${FORMS}.`);
}
