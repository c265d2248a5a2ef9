import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";

/** One way in which the server could read a collection. */
export interface Access {
  /** How many documents or index entries it may go through from one end. 0 if an index narrows the read. */
  scanned: number;
  indexes: string[];
}

/** Bounds that run from one end of an index to the other, as for `$ne`, or over all its text, as for most patterns. */
const UNBOUNDED = /^\[MinKey, .*MaxKey\]$|^\[MaxKey, .*MinKey\]$|^\["", \{\}\)|\(\{\}, ""\]$/s;
/** Stages that hand on each document as it comes, so that a limit above them ends the read. */
const STREAMING = /^(?:LIMIT|SKIP|FETCH|PROJECTION_\w+|SHARDING_FILTER|EQ_LOOKUP|COLLSCAN|IXSCAN)$/;

/** From a reply to `explain`: the plan that won, and those that lost. A sharded collection has some for each shard. */
export function accessesIn(reply: Document): { chosen: Access[]; rejected: Access[] } {
  const planners = plannersIn(reply);
  return {
    chosen: planners.map(({ winningPlan }) => accessOf(winningPlan, Infinity)),
    rejected: planners.flatMap(({ rejectedPlans = [] }) =>
      (rejectedPlans as Document[]).map((plan) => accessOf(plan, Infinity)),
    ),
  };
}

function plannersIn(reply: Document): Document[] {
  if (reply.shards) return Object.values(reply.shards as Document).flatMap(plannersIn);
  const planner: Document | undefined = reply.queryPlanner ?? reply.stages?.[0]?.$cursor?.queryPlanner;
  return planner ? (planner.winningPlan.shards ?? [planner]) : [];
}

function accessOf(plan: Document, limitAbove: number): Access {
  const node: Document = plan.queryPlan ?? plan;
  const isFiltered = isDocument(node.filter) && Object.keys(node.filter).length > 0;
  let limit = STREAMING.test(node.stage) && !isFiltered ? limitAbove : Infinity;
  if (node.stage === "LIMIT") limit = Math.min(limit, Number(node.limitAmount));
  if (node.stage === "SKIP") limit += Number(node.skipAmount);

  const inputs: Document[] = node.inputStages ?? (node.inputStage ? [node.inputStage] : []);
  if (inputs.length > 0) return together(inputs.map((input) => accessOf(input, limit)));
  if (/IDHACK|CLUSTERED_IXSCAN/.test(node.stage)) return { scanned: 0, indexes: ["_id_"] };
  return { scanned: isWholeScan(node) ? limit : 0, indexes: node.indexName ? [node.indexName] : [] };
}

function isWholeScan({ stage, minRecord, maxRecord, indexBounds = {} }: Document): boolean {
  if (stage === "COLLSCAN") return minRecord === undefined && maxRecord === undefined;
  // An index that is read from end to end costs as much.
  const [leading] = Object.values(indexBounds as Document);
  return stage === "IXSCAN" && UNBOUNDED.test(String(leading));
}

export function together(accesses: Access[]): Access {
  return {
    scanned: Math.max(0, ...accesses.map(({ scanned }) => scanned)),
    indexes: [...new Set(accesses.flatMap(({ indexes }) => indexes))].sort(),
  };
}
