import { BSON, type Document } from "mongodb";
import { datedJoinIn, SEVERAL_KEYS } from "../language/defined-joins.js";
import { type Join, joinIn } from "../language/stages.js";
import { Fetcher } from "./fetcher.js";
import { withJoinsLate } from "./hoist.js";
import { refuseUnsettled } from "./in-force.js";
import { correlatedJoin, TooLargeError } from "./refusals.js";
import { rollupIn } from "./rollup.js";
import type { Sides, Upstream } from "./sides.js";
import { inPlace, stepsOf, usesOuterVariables } from "./steps.js";
import { KEYS } from "./table.js";

/** Where a pipeline stands within the command. */
interface Place {
  /** How to get the documents that leave these first stages of it. */
  upstreamOf: (stages: Document[]) => Upstream;
  isInFacet: boolean;
}

/** The pipeline as the collection's own server can run it, with what it needs of other databases fetched and put in. */
export function carryAcross(collection: string, pipeline: Document[], sides: Sides): Promise<Document[]> {
  const { locate } = sides;
  const home = locate(collection);
  const fetcher = new Fetcher(sides, (from, stages) => carryAcross(from, stages, sides), {
    bytes: sides.commandBytes - BSON.calculateObjectSize({ pipeline }),
    joins: stepsOf(collection, pipeline, locate).length - 1,
  });

  const isAcross = ({ from }: Document): boolean => locate(from).database !== home.database;

  const translate = async (written: Document[], { upstreamOf, isInFacet }: Place): Promise<Document[]> => {
    const stages = withJoinsLate(written, isAcross);
    const done: Document[] = [];
    for (const [at, stage] of stages.entries()) {
      const here: Place = { isInFacet, upstreamOf: (more) => upstreamOf([...done, ...more]) };
      const join = joinIn(stage);
      if (join) done.push(await joinStage(join, stages.slice(at + 1), here));
      else done.push(stage.$facet ? await facetStage(stage.$facet, here) : stage);
    }
    return done;
  };

  const facetStage = async (branches: Record<string, Document[]>, here: Place): Promise<Document> => {
    const done: [string, Document[]][] = [];
    for (const [name, branch] of Object.entries(branches))
      done.push([name, await translate(branch, { ...here, isInFacet: true })]);
    return { $facet: Object.fromEntries(done) };
  };

  /** Undefined for a join that its server runs as well itself. */
  const carriedLookup = async (join: Join, upstream: Upstream): Promise<Document | undefined> => {
    const { from, options } = join;
    const dated = datedJoinIn(options);
    if (dated) {
      await refuseUnsettled(
        options,
        dated,
        dated.own.length > 0 ? undefined : sides.usedFields(from),
        fetcher.otherSide(from),
      );
      if (options.localField !== SEVERAL_KEYS && !usesOuterVariables(dated.own, []))
        return fetcher.inForce(options, dated, upstream);
      if (isAcross(join)) throw correlatedJoin(from);
      return undefined;
    }
    const rollup = rollupIn(options);
    if (rollup) return fetcher.rollup(options, rollup, upstream);
    const isCarried = isAcross(join) || (await sides.isSlowInPlace(options));
    return isCarried ? fetcher.lookup(options, upstream) : undefined;
  };

  const joinStage = async (join: Join, later: Document[], here: Place): Promise<Document> => {
    const { name, from, options } = join;
    if (isAcross(join) && name === "$unionWith")
      return { $unionWith: { coll: home.collection, pipeline: await fetcher.union(join, later, here) } };
    try {
      const carried = name === "$lookup" && (await carriedLookup(join, here.upstreamOf([])));
      if (carried) return carried;
    } catch (error) {
      if (isAcross(join) || !(error instanceof TooLargeError)) throw error;
    }
    const upstreamOf = (stages: Document[]): Upstream => {
      if (name === "$unionWith") return { collection: from, stages };
      const joined = inPlace({ ...join, options: { ...options, as: KEYS } }, locate, stages);
      return here.upstreamOf([joined, { $unwind: `$${KEYS}` }, { $replaceWith: `$${KEYS}` }]);
    };
    return inPlace(
      join,
      locate,
      options.pipeline && (await translate(options.pipeline, { ...here, upstreamOf })),
    );
  };

  return translate(pipeline, { isInFacet: false, upstreamOf: (stages) => ({ collection, stages }) });
}
