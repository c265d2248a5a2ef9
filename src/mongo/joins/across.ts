import { BSON, type Document } from "mongodb";
import { type Join, joinIn } from "../language/stages.js";
import { Cargo } from "./cargo.js";
import { withJoinsLate } from "./hoist.js";
import { TooLargeError } from "./refusals.js";
import type { Sides, Upstream } from "./sides.js";
import { inPlace, stepsOf } from "./steps.js";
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
  const cargo = new Cargo(sides, (from, stages) => carryAcross(from, stages, sides), {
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

  const joinStage = async (join: Join, later: Document[], here: Place): Promise<Document> => {
    const { name, from, options } = join;
    if (isAcross(join) && name === "$unionWith")
      return { $unionWith: { coll: home.collection, pipeline: await cargo.union(join, later, here) } };
    if (isAcross(join) || (await sides.isSlowInPlace(options))) {
      try {
        return await cargo.lookup(options, later, here.upstreamOf([]));
      } catch (error) {
        if (isAcross(join) || !(error instanceof TooLargeError)) throw error;
      }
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
