import type { Document } from "mongodb";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { AT, type DatedJoin, VALIDITY, type Validity } from "../language/defined-joins.js";
import { narrowed } from "../language/stage-facts.js";
import { entryFor } from "./carried.js";
import { foreignKeys } from "./keys.js";
import { keeping, keepsPlaces, type OtherSide } from "./other-side.js";
import { KEYS } from "./table.js";

const OWN_ROWS = "_mangoRows";

/** From `start` until the next one's, `value` holds. */
interface Stretch<Start> {
  start: Start;
  value: unknown;
}

/** Throws if the other side does not settle which document is in force. `fields` are those that the query reads. */
export async function refuseUnsettled(
  { from, foreignField }: Document,
  { candidates }: DatedJoin,
  fields: string[] | undefined,
  side: OtherSide,
): Promise<void> {
  const values = fields
    ? [`$${VALIDITY}.until`, ...fields.filter((name) => name !== "_id").map((name) => `$${name}`)]
    : "$$ROOT";
  const [fault] = await side.rows([
    ...candidates,
    { $match: { [foreignField]: { $ne: null } } },
    ...(foreignField === "_id" ? [] : [{ $unset: "_id" }]),
    {
      $group: {
        _id: { key: `$${foreignField}`, since: `$${VALIDITY}.from` },
        versions: { $addToSet: { values } },
        isUnreadable: { $max: `$${VALIDITY}.isUnreadable` },
      },
    },
    {
      $match: {
        $or: [{ isUnreadable: true }, { "_id.since": { $ne: null }, "versions.1": { $exists: true } }],
      },
    },
    { $limit: 1 },
    { $project: { isUnreadable: 1 } },
  ]);
  if (!fault) return;
  const { key, since } = fault._id;
  const which = `${foreignField} ${quote(String(key))}`;
  throw new ToolExecutionError(
    fault.isUnreadable
      ? `A document of ${from} with the ${which} has a start or an end that is no date, so which is in force is not known. Correct it, or define the field's form, as in stored: { text: "%d/%m/%Y" }.`
      : `Two documents of ${from} with the ${which} are in force at once, from ${since.toISOString()}, and they differ. Remove one, or leave it out with a default.`,
  );
}

/** An expression for the rows that a dated join gives. It searches constants, in logarithmic time. */
export async function documentInForce(
  options: Document,
  { candidates, own }: DatedJoin,
  fields: string[] | undefined,
  side: OtherSide,
): Promise<unknown> {
  const { from, localField, foreignField } = options;
  // The query's own stages run on each candidate by itself, as they would on the one in force.
  const pipeline = [...candidates.slice(0, -1), ...own, ...keeping(fields)];
  const ownRows = { $lookup: { from, localField: "_id", foreignField: "_id", pipeline, as: OWN_ROWS } };
  const { keys, matches, documents, isWhole } = await side.table([
    ...narrowed(candidates, side.only(foreignField)),
    { $match: { [foreignField]: { $ne: null }, [`${VALIDITY}.from`]: { $ne: null } } },
    { $set: { [KEYS]: foreignKeys(foreignField) } },
    ...(own.length > 0
      ? [ownRows, ...keeping([VALIDITY, OWN_ROWS])]
      : keeping(fields && [VALIDITY, ...fields])),
  ]);
  const versions = documents.map(({ [VALIDITY]: validity, [OWN_ROWS]: rows, ...document }) => ({
    ...(validity as Validity),
    rows: (rows ?? [document]) as Document[],
  }));
  if (keepsPlaces(own)) side.mask(versions.flatMap(({ rows }) => rows));

  const byKey = matches.map((positions, start) => ({
    start,
    value: search("$$at", timelineOf(positions.flatMap((position) => versions[position] ?? []))),
  }));
  const position = entryFor(
    { $ifNull: [`$${localField}`, null] },
    keys,
    [...keys.keys()],
    isWhole ? -1 : undefined,
  );
  return { $let: { vars: { key: position, at: options.let[AT] }, in: search("$$key", byKey) } };
}

/** What is in force when: the latest to have begun, of those that have not ended. */
function timelineOf(versions: (Validity & { rows: Document[] })[]): Stretch<Date>[] {
  const waiting = versions.toSorted((a, b) => Number(b.from) - Number(a.from));
  const changes = new Set(
    versions.flatMap(({ from, until }) => [from ?? [], until ?? []].flat().map(Number)),
  );
  const begun: typeof versions = [];
  const hasEnded = (time: number): boolean => Number(begun.at(-1)?.until ?? Infinity) <= time;
  return [...changes]
    .sort((a, b) => a - b)
    .map((time) => {
      while (Number(waiting.at(-1)?.from) <= time) begun.push(...waiting.splice(-1));
      while (hasEnded(time)) begun.pop();
      return { start: new Date(time), value: { $literal: begun.at(-1)?.rows ?? [] } };
    });
}

/** A binary search, written out, for the last stretch that starts at or before the variable. Before the first, no rows. */
function search(variable: string, stretches: Stretch<unknown>[]): unknown {
  const among = (first: number, last: number): unknown => {
    if (first === last) return stretches[first]?.value ?? { $literal: [] };
    const middle = Math.ceil((first + last) / 2);
    return {
      $cond: [{ $lt: [variable, stretches[middle]?.start] }, among(first, middle - 1), among(middle, last)],
    };
  };
  return among(-1, stretches.length - 1);
}
