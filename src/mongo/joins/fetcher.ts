import { BSON, type Document } from "mongodb";
import { LargeScanError } from "../catalog/plan.js";
import { sendable } from "../driver/decoding.js";
import { serverCode, TIMED_OUT } from "../driver/failure.js";
import type { DatedJoin } from "../language/defined-joins.js";
import { hasOperator, hasText, isOnComputedField, narrowed } from "../language/stage-facts.js";
import { COMPUTED_KEY, type Join } from "../language/stages.js";
import { constantRows, entryFor, joinedDocuments, setStage } from "./carried.js";
import { documentInForce } from "./in-force.js";
import { localKeys } from "./keys.js";
import { keeping, keepsPlaces, type OtherSide, withKeys } from "./other-side.js";
import { TooLargeError, tooLargeToJoin } from "./refusals.js";
import { rolledUp, type RollupJoin } from "./rollup.js";
import type { Sides, Upstream } from "./sides.js";
import { joinTable } from "./table.js";

/** For fewer documents than this, a rollup reads only what refers to them. */
const FEW_DOCUMENTS = 5000;

/** Makes a pipeline ready for its collection's server, since the other side may have joins of its own. */
type Carry = (collection: string, pipeline: Document[]) => Promise<Document[]>;

/** Fetches the rows that one command carries from other databases. Throws a `TooLargeError` if they do not fit. */
export class Fetcher {
  constructor(
    private readonly sides: Sides,
    private readonly carry: Carry,
    /** The room that is left in the command, and how many joins have yet to share it. */
    private readonly left: { bytes: number; joins: number },
  ) {}

  /** The pipeline for a `$unionWith` on any collection of the command's own database. */
  async union(
    { from, options }: Join,
    later: Document[],
    place: { isInFacet: boolean },
  ): Promise<Document[]> {
    // A filter straight after a union leaves fewer rows to carry if the other side applies it too.
    const filter: Document | undefined = later[0]?.$match;
    const isPortable = filter && !hasText(filter, /^\$\$/) && !hasOperator(filter, "$rand", "$sampleRate");
    const stages = [...(options.pipeline ?? []), ...(isPortable ? [{ $match: filter }] : [])];
    return this.#load(
      from,
      constantRows(await this.#maskedRows(from, stages, this.sides.usedFields(from)), place),
    );
  }

  /** The stage that stands in for a `$lookup`. */
  async lookup(options: Document, upstream: Upstream): Promise<Document> {
    const { from, localField, foreignField, as, pipeline = [] } = options;
    const fields = this.sides.usedFields(from);
    const stageFor = (joined: unknown): Document => this.#load(from, setStage(as, joined));
    if (isOnComputedField(options)) return stageFor(await this.#joinedThere(options, fields, upstream));
    if (localField === undefined)
      return stageFor({ $literal: await this.#maskedRows(from, pipeline, fields) });
    const keyed = withKeys(pipeline, foreignField);
    if (!keyed) return stageFor(await this.#joinedThere(options, fields, upstream));

    const isLarge = await this.sides.isLarge(from);
    return this.#wholeOrByKey({ from, as, key: localKeys(localField) }, upstream, isLarge, async (side) => {
      const table = await side.table(narrowed([...keyed, ...keeping(fields)], side.only(foreignField)));
      if (keepsPlaces(pipeline)) this.sides.mask(from, table.documents);
      return joinedDocuments(table, localField);
    });
  }

  /** The stage that stands in for a rollup's `$lookup`, which would group the other side anew for each document. */
  async rollup({ from, as }: Document, rollup: RollupJoin, upstream: Upstream): Promise<Document> {
    const counting = [...upstream.stages, { $limit: FEW_DOCUMENTS }, { $count: "count" }];
    const [{ count = 0 } = {}] =
      (await this.sides.read(upstream.collection, counting, this.left.bytes)) ?? [];
    const join = { from, as, key: [rollup.key] };
    return this.#wholeOrByKey(join, upstream, Number(count) < FEW_DOCUMENTS, (side) =>
      rolledUp(rollup, side),
    );
  }

  /** The stage that stands in for a dated join. */
  async inForce(options: Document, dated: DatedJoin, upstream: Upstream): Promise<Document> {
    const { from, as, localField } = options;
    const join = { from, as, key: localKeys(localField) };
    return this.#wholeOrByKey(join, upstream, await this.sides.isLarge(from), (side) =>
      documentInForce(options, dated, this.sides.usedFields(from), side),
    );
  }

  /** Fetches all of the other side, or only what this side's keys find. If the first does not fit, it tries the other. */
  #wholeOrByKey(
    { from, as, key }: { from: string; as: string; key: unknown },
    upstream: Upstream,
    isByKeyFirst: boolean,
    joinedFrom: (side: OtherSide) => Promise<unknown>,
  ): Promise<Document> {
    const fetchFor = async (wanted: unknown[] | undefined, bytes: number): Promise<Document> =>
      this.#load(from, setStage(as, await joinedFrom(this.otherSide(from, wanted, bytes))), bytes);
    // A side that is read whole must leave room for the joins that follow.
    const whole = (): Promise<Document> =>
      fetchFor(undefined, this.left.bytes / Math.max(1, this.left.joins));
    const grouping = [{ $project: { key } }, { $unwind: "$key" }, { $group: { _id: "$key" } }];
    const keys = (): Promise<unknown[]> => this.#keysAt(upstream, grouping, from);
    const byKey = (wanted: unknown[]): Promise<Document> => fetchFor(wanted, this.left.bytes);
    if (isByKeyFirst) return keys().then(byKey, ifTooLarge(whole));
    return whole().catch(ifTooLarge(() => keys().then(byKey), mayPassByKey));
  }

  otherSide(from: string, wanted?: unknown[], bytes = this.left.bytes): OtherSide {
    const rows = (stages: Document[]): Promise<Document[]> => this.#rows(from, stages, bytes);
    const equality = {
      isCollated: this.sides.isCollated,
      findEquals: (keys: unknown[]) => this.#findEquals(from, keys),
    };
    return {
      wanted,
      rows,
      only: (path) => (wanted ? [{ [path]: { $in: wanted } }] : []),
      table: async (stages) => joinTable(await rows(stages), wanted, equality),
      mask: (documents) => this.sides.mask(from, documents),
    };
  }

  /** Has the other server run the join itself, once for each key or list of keys that this side has. */
  async #joinedThere(options: Document, fields: string[] | undefined, upstream: Upstream): Promise<Document> {
    const { from, localField, foreignField, pipeline = [] } = options;
    // Inside a document inside a list, a missing value stays apart from null.
    const key = localField ? localKeys(localField) : [{ value: options.let[COMPUTED_KEY] }];
    const on = localField
      ? { localField: "key", foreignField }
      : { let: { [COMPUTED_KEY]: { $first: "$key.value" } } };
    const keys = await this.#keysAt(upstream, [{ $group: { _id: key } }], from);
    const found = await this.#rows(from, [
      ...constantRows(keys.map((each) => ({ key: each }))),
      { $lookup: { from, ...on, pipeline: [...pipeline, ...keeping(fields)], as: "rows" } },
    ]);
    const entries = found.map(({ rows }) => rows as Document[]);
    if (keepsPlaces(pipeline)) this.sides.mask(from, entries.flat());
    const answered = found.map((row) => row.key as unknown);
    return entryFor(key, answered, entries, undefined);
  }

  async #keysAt({ collection, stages }: Upstream, grouping: Document[], from: string): Promise<unknown[]> {
    const rows = await this.sides.read(collection, [...stages, ...grouping], this.left.bytes);
    if (!rows) throw tooLargeToJoin(from);
    return rows.map(({ _id }) => _id as unknown);
  }

  async #findEquals(from: string, keys: unknown[]): Promise<number[]> {
    const all = { $literal: keys };
    const firsts = { $map: { input: all, in: { $indexOfArray: [all, "$$this"] } } };
    const [row = {}] = await this.#rows(from, [...constantRows([{}]), { $project: { firsts } }]);
    return (row.firsts as unknown[]).map(Number);
  }

  /** A field that no sample showed may be hidden too, and it must not travel on to another server. */
  async #maskedRows(from: string, pipeline: Document[], fields: string[] | undefined): Promise<Document[]> {
    const rows = await this.#rows(from, [...pipeline, ...keeping(fields)]);
    if (keepsPlaces(pipeline)) this.sides.mask(from, rows);
    return rows;
  }

  async #rows(from: string, stages: Document[], bytes = this.left.bytes): Promise<Document[]> {
    const canBeSent = BSON.calculateObjectSize({ stages }) <= this.sides.commandBytes;
    const rows = canBeSent && (await this.sides.read(from, await this.carry(from, stages), bytes));
    if (!rows) throw tooLargeToJoin(from);
    return rows;
  }

  #load<Part>(from: string, part: Part, bytes = this.left.bytes): Part {
    const [sent, size] = measured(part);
    if (size > bytes) throw tooLargeToJoin(from);
    this.left.bytes -= size;
    this.left.joins--;
    return sent;
  }
}

/** Copying every document into a form that the driver always takes is slow, so it is done only if need be. */
function measured<Part>(part: Part): [part: Part, bytes: number] {
  try {
    return [part, BSON.calculateObjectSize({ part })];
  } catch {
    const copy = sendable(part) as Part;
    return [copy, BSON.calculateObjectSize({ copy })];
  }
}

function ifTooLarge<Result>(instead: () => Promise<Result>, isLikewise?: (error: unknown) => boolean) {
  return (error: unknown): Promise<Result> =>
    error instanceof TooLargeError || isLikewise?.(error) ? instead() : Promise.reject(error);
}

/** A scan was refused, or the join's pipeline failed on a document that perhaps no key asks for. */
function mayPassByKey(error: unknown): boolean {
  return (
    error instanceof LargeScanError || (serverCode(error) !== undefined && serverCode(error) !== TIMED_OUT)
  );
}
