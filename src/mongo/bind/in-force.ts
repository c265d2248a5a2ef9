import type { Document } from "mongodb";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { inForceStages } from "../language/defined-joins.js";
import { fieldBeside, scalarPathTo, soleStored } from "../lineage/origin.js";
import { at, type Feed, isArray, meaningOf, type Shape, type TracedStage } from "../lineage/shape.js";
import { briefInstant } from "../lineage/time.js";
import type { Findings } from "./values/findings.js";
import type { Planned } from "./values/planned.js";
import { refuseOtherText } from "./values/stored-time.js";

/** Set if a `$lookup` follows a reference with `asOf`. Throws if the documents no longer say when they are from. */
export function asOfAlong({ from, localField, foreignField }: Document, current: Shape): TracedStage["asOf"] {
  const key = at(current, localField);
  const meaning = meaningOf(key);
  const { collection, field, asOf, as } = meaning?.definition.reference ?? {};
  if (!meaning || !asOf || collection !== from || field !== foreignField) return undefined;

  const place = soleStored(key);
  const time = place && fieldBeside(place, asOf.at);
  // A computed key or time has no stored place to follow, so it is looked for under its own name.
  const own = place?.path ?? localField.split(".").at(-1);
  const beside = localField.endsWith(own) ? localField.slice(0, -own.length) + asOf.at : asOf.at;
  const path = time && !time.computedAt ? scalarPathTo(time, current) : beside;
  if (!path || at(current, path).length === 0 || isArray(key)) {
    const alias = as ? `, or read "$${as}.<field>" with no join` : "";
    throw new ToolExecutionError(
      `${meaning.name} refers to the document of ${from} that is in force at ${quote(asOf.at)}, so this join needs one key and that time in each document. Join before grouping and after any $unwind${alias}.`,
    );
  }
  return { ...asOf, at: path };
}

/** The stages with which a dated join's pipeline begins. */
export function inForceAt(
  lookup: TracedStage | undefined,
  { dataset, root }: Feed,
  findings: Findings,
): Planned[] {
  if (!lookup?.asOf) return [];
  const timeAt = (path: string) => {
    const shape = findings.read(root, path);
    refuseOtherText(shape);
    return {
      path,
      stored: dataset.storedTime(path),
      brief: briefInstant(`$${path}`, shape, findings.calendar.zone),
    };
  };
  const { from, until } = lookup.asOf;
  const { foreignField } = (lookup.written ?? lookup.defined?.written)?.$lookup ?? {};
  const stages = inForceStages(
    foreignField,
    timeAt(from),
    until ? timeAt(until) : undefined,
    findings.calendar.zone,
  );
  return stages.map((stage) => ({ stage, isBound: true }));
}
