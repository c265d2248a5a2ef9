import type { Document } from "mongodb";
import { ROLLED_UP, SEVERAL_KEYS } from "../language/defined-joins.js";
import { hasText, isOnComputedField, narrowed } from "../language/stage-facts.js";
import { COMPUTED_KEY } from "../language/stages.js";
import { entryFor } from "./carried.js";
import { localKeys } from "./keys.js";
import type { OtherSide } from "./other-side.js";
import { KEYS } from "./table.js";

/** A rollup's `$lookup`, taken apart at its `$group`. */
export interface RollupJoin {
  /** An expression for this side's key. */
  key: unknown;
  via: string;
  /** The stages ahead of the group, with filters on `via` put in. */
  before: (filters: Document[]) => Document[];
  group: Document;
  after: Document[];
}

/** Undefined for any other join, and for a rollup that only the server's own `$lookup` gets right. */
export function rollupIn(options: Document): RollupJoin | undefined {
  const { localField, foreignField } = options;
  const pipeline: Document[] = options.pipeline ?? [];
  const cut = pipeline.findIndex(({ $group }) => $group?.[ROLLED_UP] && $group._id === null);
  if (cut < 0 || localField === SEVERAL_KEYS) return undefined;
  const stages = pipeline.slice(0, cut);
  const parts = { group: pipeline[cut]?.$group, after: pipeline.slice(cut + 1) };
  if (localField && !options.let) {
    const key = { $ifNull: [`$${localField}`, null] };
    return { ...parts, key, via: foreignField, before: (filters) => narrowed(stages, filters) };
  }
  // A computed reference is matched by a stage of its own, after the one that computes it.
  const matching = stages.find((stage) => hasText(stage, new RegExp(`^\\$\\$${COMPUTED_KEY}$`)));
  const { $expr, ...others } = matching?.$match ?? {};
  const [via, variable] = $expr?.$eq ?? [];
  if (!isOnComputedField(options) || variable !== `$$${COMPUTED_KEY}`) return undefined;
  return {
    ...parts,
    key: { $ifNull: [options.let[COMPUTED_KEY], null] },
    via: via.slice(1),
    before: (filters) =>
      stages.flatMap((stage) => (stage === matching ? narrowed([{ $match: others }], filters) : stage)),
  };
}

/** Groups the other side once, by key. Gives an expression for the rows that the `$lookup` would. */
export async function rolledUp(
  { key, via, before, group, after }: RollupJoin,
  side: OtherSide,
): Promise<unknown> {
  const groupedBy = (_id: string, ...stages: Document[]): Promise<Document[]> =>
    side.rows([...before(side.only(via)), ...stages, { $group: { ...group, _id } }, ...after]);
  let rows = await groupedBy(`$${via}`);
  // A list of references counts for each of them. Few collections have one, and unwinding is slow.
  if (rows.some(({ _id }) => Array.isArray(_id)))
    rows = await groupedBy(
      `$${KEYS}`,
      { $set: { [KEYS]: { $setUnion: [localKeys(via)] } } },
      { $unwind: `$${KEYS}` },
    );
  const found = rows.filter(({ _id }) => _id !== null);
  // The first of two equal keys is the one found, so a wanted key has its value if there is one.
  const { wanted = [] } = side;
  const keys = [...found.map(({ _id }) => _id as unknown), ...wanted];
  const values = [...found.map((row) => row[ROLLED_UP] as unknown), ...wanted.map(() => null)];
  return [{ [ROLLED_UP]: entryFor(key, keys, values, side.wanted ? undefined : null) }];
}
