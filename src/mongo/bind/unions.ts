import { isDocument } from "../../base/documents.js";
import { unixMilliseconds } from "../../time/stored.js";
import { namedValuesIn } from "../lineage/origin.js";
import { at, either, isArray, meaningOf, type Shape, storedIn, typesOf } from "../lineage/shape.js";
import { unixScaleOf } from "../lineage/time.js";
import { type Frame, frameOf } from "./values/frame.js";
import type { BoundStage, PipelineBinder, Planned, StagesBinder } from "./values/planned.js";
import { keyAcrossTypes } from "./values/references.js";

export function bindUnion(
  argument: unknown,
  frame: Frame,
  bindInner: PipelineBinder,
  bindMore: StagesBinder,
): BoundStage {
  const { findings, current } = frame;
  const options = isDocument(argument) ? argument : { coll: argument };
  const feed = findings.enter(options.coll);
  const inner = bindInner(options.pipeline ?? [], feed, frame);
  const { within, after } = conversionsFor(current, inner.shape);
  const aligned = bindMore(within, frameOf(inner.shape, { ...frame, step: inner.last }));
  findings.account.join(feed, aligned.shape);
  const pipeline = [...inner.value, ...aligned.value];
  const value = options.pipeline || pipeline.length > 0 ? { ...options, pipeline } : argument;
  return { value, shape: either(current, aligned.shape), after };
}

/**
 * The stages that give a time or a key one form, where the two sides are defined to keep it in different ones.
 * Those `within` end the union's own pipeline, and those `after` follow the union.
 */
function conversionsFor(ours: Shape, theirs: Shape): { within: Planned[]; after: Planned[] } {
  const [within, after]: [Planned[], Planned[]] = [[], []];
  const isTime = (value: Shape): boolean =>
    unixScaleOf(value) !== undefined || typesOf(value).join() === "Date";
  for (const path of new Set([ours, theirs].flatMap((side) => [...namedValuesIn(side).keys()]))) {
    const [here, there] = [at(ours, path), at(theirs, path)];
    const isPlain = (value: Shape): boolean =>
      !isArray(value) && !storedIn(value).some(({ isHidden }) => isHidden);
    if (!isPlain(here) || !isPlain(there)) continue;
    const field = `$${path}`;
    const scale = unixScaleOf(here);
    if (isTime(here) && isTime(there) && scale !== unixScaleOf(there)) {
      if (unixScaleOf(there)) within.push({ stage: { $set: { [path]: { $toDate: field } } } });
      if (!scale) continue;
      const time = {
        $cond: [{ $eq: [{ $type: field }, "date"] }, field, unixMilliseconds(field, scale)],
      };
      after.push({ stage: { $set: { [path]: { $toDate: time } } } });
      continue;
    }
    const key = keyAcrossTypes(field, there, here);
    const meaning = [here, there].map(meaningOf).find((each) => each?.definition.reference);
    if (isDocument(key))
      within.push({ stage: { $set: { [path]: key } }, defines: meaning && { path, meaning } });
  }
  return { within, after };
}
