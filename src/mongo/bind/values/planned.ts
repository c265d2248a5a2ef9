import type { Document } from "mongodb";
import type { Feed, Meaning, Shape, TracedStage } from "../../lineage/shape.js";
import type { Bound, Frame } from "./frame.js";

/** A stage to bind. `written` is the request's stage that it completes, and `defines` the field that it adds. */
export interface Planned extends Pick<TracedStage, "defined" | "asOf"> {
  stage: Document;
  written?: Document;
  defines?: { path: string; meaning?: Meaning };
  /** Set if Mango wrote it whole, so that it needs no binding. It leaves the documents' shape as it is. */
  isBound?: boolean;
}

/** `after` are the stages that must follow it. */
export type BoundStage = Bound & { after?: Planned[] };

export interface BoundPipeline {
  value: Document[];
  shape: Shape;
  last: TracedStage;
}

/** A stage that holds a pipeline is given these, to bind it with. */
export type PipelineBinder = (
  pipeline: unknown,
  feed: Feed,
  outer: Frame,
  lookup?: TracedStage,
) => BoundPipeline;
export type StagesBinder = (stages: Planned[], start: Frame) => BoundPipeline;
