import type { Feed, Operation, Shape, TracedStage } from "./shape.js";

/** A literal as one of the stored types. With `end`, it is all from `value` up to but not including that. */
export interface Form {
  value: unknown;
  end?: unknown;
  /** Set if these are dates and the subject is text, which must be read as an instant first. */
  isForText?: boolean;
}

/** A test of a value against one literal. */
export interface Condition {
  subject: Shape;
  /** With the subject on the left. Any test of equality is "$eq", and its opposite has `isNegated`. */
  operator: string;
  isNegated: boolean;
  /** The literal as it was meant: a date, where it was read as one, and a code in place of a label. */
  literal: Form;
  isInExpression: boolean;
  /** Whether the literal came from `$me`. Nobody typed it, and it differs for the next asker. */
  isAskers?: boolean;
  step: TracedStage;
}

/** Two values, neither a literal, that are brought together. */
export interface Pair {
  /** "$lookup" or "$graphLookup" for a join's keys, with the other collection's on the right. */
  operator: string;
  left: Shape;
  right: Shape;
  step: TracedStage;
}

/** What documents are grouped or partitioned by. */
export interface Grouping {
  /** The key as the request has it. */
  written: unknown;
  /** Each part of the key, by its name in the key, which is empty if it has only one. */
  parts: Map<string, Shape>;
  step: TracedStage;
}

export interface Ordering {
  keys: { path: string; shape: Shape; direction: number }[];
  /** The operator whose `sortBy` it is, unless it is the stage's own. */
  within?: Operation;
  step: TracedStage;
}

export interface ColumnOperand {
  $column: unknown;
  /** How its numbers or dates are written, where they could be read in two ways. */
  notation?: unknown;
}

/** A column of an attached list, as a query compared it with a value. */
export interface BoundColumn {
  name: string;
  operand: ColumnOperand;
  /** Each distinct value of the column, with what it was searched as. */
  values: Map<string, Form[]>;
  subject: Shape;
  /** The subject as the request has it, if that is an expression. */
  written?: unknown;
  step: TracedStage;
}

/** The documents that a `$lookup` or a `$unionWith` brings, and the first of the uses that come after it. */
export interface Joined {
  feed: Feed;
  output: Shape;
  firstUse: number;
}

/** What a query does with which values. The binder writes it, and warnings and column kinds are read from it. */
export class Account {
  readonly steps: TracedStage[] = [];
  readonly operations: Operation[] = [];
  readonly conditions: Condition[] = [];
  readonly pairs: Pair[] = [];
  readonly groupings: Grouping[] = [];
  readonly orderings: Ordering[] = [];
  readonly columns: BoundColumn[] = [];
  readonly joins: Joined[] = [];
  /** Each value that a path names, and each that is compared, sorted, computed with or opened as a whole. */
  readonly uses: { shape: Shape; isWhole: boolean }[] = [];

  join(feed: Feed, output: Shape): void {
    this.joins.push({ feed, output, firstUse: this.uses.length });
  }

  add(step: TracedStage): TracedStage {
    this.steps.push(step);
    return step;
  }

  /** The steps of the request's own pipeline. */
  get main(): TracedStage[] {
    const [start] = this.steps;
    return start ? this.after(start) : [];
  }

  groupingAt(step: TracedStage): Grouping | undefined {
    return this.groupings.find((grouping) => grouping.step === step);
  }

  /** The steps that follow one, as far as its pipeline goes without branching. */
  after(step: TracedStage): TracedStage[] {
    const later = [step];
    for (const other of this.steps) if (other.previous === later.at(-1)) later.push(other);
    return later.slice(1);
  }
}

const GROUPING_STAGES = new Set(["$group", "$sortByCount", "$bucket", "$bucketAuto", "$count"]);

export function isGrouping({ name }: TracedStage): boolean {
  return GROUPING_STAGES.has(name);
}

/** The steps that lead to one, nearest first. */
export function stepsBefore({ previous }: TracedStage): TracedStage[] {
  const steps: TracedStage[] = [];
  for (let step = previous; step; step = step.previous) steps.push(step);
  return steps;
}
