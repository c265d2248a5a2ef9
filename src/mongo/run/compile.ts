import type { CollationOptions, Document } from "mongodb";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { Find } from "../driver/reader.js";
import { collationProof } from "../language/collation.js";
import { allOf, mapJoins } from "../language/stage-facts.js";
import { type FiltersByCollection, restricted } from "../restrict/apply.js";
import { Filters } from "../restrict/filters.js";
import { scopeOf } from "../restrict/near-side.js";
import { canFail, shielded } from "../restrict/shield.js";
import { fixedOrdersOf, inFixedOrder, sortOfFind } from "./fixed-order.js";
import { maskPipeline } from "./mask.js";
import type { Lane, ReadyQuery } from "./ready-query.js";

/** A query with its masks, defaults and row filters in it. Its joins still name collections as tools do. */
export interface Compiled {
  pipeline: Document[];
  /** Set if the server's own find or distinct can run it, with this filter. Their rows still need masking. */
  plainFilter: Document | undefined;
  plainSort: Find["sort"];
  /** The collections that have a default or a row filter. */
  restrictedNames: Set<string>;
  /** The one that the server compares text by, throughout the query. */
  collation: CollationOptions | undefined;
}

/** Reads the keys that the query's collections inherit, and nothing else. */
export async function compile(plan: ReadyQuery, lane: Lane): Promise<Compiled> {
  const { request, query, findings, disclosure } = plan;
  const { collection } = query;
  const { screen } = lane;
  const filters = filtersFor(plan, lane);
  const collation = request.collation ?? findings.datasets.get(collection)?.collation;
  const [rows, defaults]: [FiltersByCollection, FiltersByCollection] = [new Map(), new Map()];
  // Masks are placed first, so that the filters come ahead of them and can test hidden fields.
  const unordered = maskPipeline(plan.pipeline, collection, plan);
  const joined = new Set<string>();
  mapJoins(unordered, ({ from, options }) => (joined.add(from), options));
  for (const name of disclosure.shown.keys()) {
    // A collation holds for every collection of a query, and must not change what their filters let through.
    const isForeign =
      collation && JSON.stringify(collation) !== JSON.stringify(findings.datasets.get(name)?.collation);
    const keep = (into: FiltersByCollection, own: Document[]): void => {
      if (own.length > 0) into.set(name, isForeign ? own.map(collationProof) : own);
    };
    const isReadOnce = name === collection && !joined.has(name) && !collation;
    const scope = isReadOnce ? scopeOf((await screen?.widened(name, unordered)) ?? unordered) : [];
    keep(rows, await filters.rows(name, scope));
    keep(defaults, await filters.defaults(name, scope));
  }

  const orders = await fixedOrdersOf(plan, (name) =>
    [rows, defaults].flatMap((each) => each.get(name) ?? []),
  );
  const masked = inFixedOrder(collection, unordered, orders);
  const chosen = restricted(collection, masked, defaults);
  const unshielded = (await screen?.around(collection, chosen)) ?? chosen;
  const pipeline = restricted(collection, rows.size > 0 ? shielded(unshielded) : unshielded, rows);
  const filter = allOf(query.filter, defaults.get(collection) ?? []);
  const isPlain =
    unshielded === chosen &&
    !query.pipeline &&
    findings.inspected.length === 0 &&
    !(rows.size + orders.size > 0 && canFail(filter));
  return {
    pipeline,
    plainFilter: isPlain ? allOf(filter, rows.get(collection) ?? []) : undefined,
    plainSort: sortOfFind(filter, query.sort, orders.get(collection)),
    restrictedNames: new Set([...rows.keys(), ...defaults.keys()]),
    collation,
  };
}

function filtersFor(plan: ReadyQuery, { reader, caps, screen }: Lane): Filters {
  return new Filters(
    plan.restrictions,
    { reader, caps, limits: plan.keyLimits },
    {
      idsMatching: (joined) => plan.idsMatching(joined, { reader, caps }),
      screened: screen && ((...read) => screen.aroundKeys(...read)),
    },
  );
}

export function commandTooLarge(): ToolExecutionError {
  return new ToolExecutionError(
    "With its lists of keys and values, the query is over the 16 MB of a command.",
  );
}
