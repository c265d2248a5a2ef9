import { computed, constant, type Operation, type Shape, type TracedStage } from "../../lineage/shape.js";
import type { Findings } from "./findings.js";

/** What an expression can refer to. */
export interface Frame {
  findings: Findings;
  current: Shape;
  variables: Map<string, Shape>;
  step: TracedStage;
  /** The operator whose own options are being bound. */
  operation?: Operation;
  /** Set inside an `$elemMatch`, where a filter cannot compute. */
  isInItem?: boolean;
}

export interface Bound {
  value: unknown;
  shape: Shape;
}

const CONSTANTS = new Map([
  ["NOW", computed("Date")],
  ...["REMOVE", "KEEP", "PRUNE", "DESCEND"].map((name) => [name, constant(null, "Null")] as const),
]);

export function frameOf(current: Shape, outer: Pick<Frame, "findings" | "step"> & Partial<Frame>): Frame {
  const variables = new Map([...(outer.variables ?? CONSTANTS), ["ROOT", current], ["CURRENT", current]]);
  return { findings: outer.findings, step: outer.step, current, variables };
}

export function withVariables(frame: Frame, added: Iterable<[string, Shape]>): Frame {
  const variables = new Map([...frame.variables, ...added]);
  return { ...frame, variables, current: variables.get("CURRENT") ?? frame.current };
}
