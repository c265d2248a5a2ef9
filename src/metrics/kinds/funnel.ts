import type { Funnel } from "../../definitions/metric.js";
import { type Ask, rangesOf } from "../plan/ask.js";
import type { Journey, Node } from "../plan/nodes.js";
import { over, planFormula } from "./formula.js";
import { entitiesOf, trailOf } from "./journey.js";

/** The journey's parts are `open`, and the number of each step. */
export function planFunnel(funnel: Funnel, part: string | undefined, ask: Ask): Node {
  const { of, steps, within } = funnel;
  const journey: Journey = {
    kind: "funnel",
    entities: entitiesOf(funnel, ask),
    ranges: rangesOf(ask.rows),
    now: +ask.now,
    steps: steps.map((step) => trailOf(step, of, ask)),
    ...(within && { within }),
  };
  const count = (name: string): Node => ({ kind: "part", journey, part: name });
  if (part) return count(part === "open" ? part : String(steps.indexOf(part)));
  return planFormula(over(String(steps.length - 1), "0"), count);
}
