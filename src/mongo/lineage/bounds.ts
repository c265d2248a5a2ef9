import type { Account } from "./account.js";
import { isSame, soleStored } from "./origin.js";
import type { Stored } from "./shape.js";

/** The instants, in milliseconds, that a query keeps a stored date between. `end` is not included. */
export function boundsOn(place: Stored, { conditions }: Account): { start?: number; end?: number } {
  const [starts, ends]: [number[], number[]] = [[], []];
  for (const { subject, operator, isNegated, literal, step } of conditions) {
    const tested = soleStored(subject);
    if (isNegated || step.name !== "$match" || !tested || !isSame(tested, place)) continue;
    if (!(literal.value instanceof Date)) continue;
    const first = literal.value.getTime();
    const after = literal.end instanceof Date ? literal.end.getTime() : first + 1;
    if (!operator.startsWith("$lt")) starts.push(operator === "$gt" && literal.end ? after : first);
    if (!operator.startsWith("$gt")) ends.push(operator === "$lt" ? first : after);
  }
  // Several bounds on one side are usually alternatives, so the widest holds.
  return {
    start: starts.length > 0 ? Math.min(...starts) : undefined,
    end: ends.length > 0 ? Math.max(...ends) : undefined,
  };
}
