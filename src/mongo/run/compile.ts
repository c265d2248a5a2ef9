import type { CollationOptions, Document } from "mongodb";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { Find } from "../driver/reader.js";
import { collationProof } from "../language/collation.js";
import { allOf } from "../language/stage-facts.js";
import { type FiltersByCollection, restricted } from "../restrict/apply.js";
import { Filters } from "../restrict/filters.js";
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
export async function compile(plan: ReadyQuery, { reader, caps, screen }: Lane): Promise<Compiled> {
  const { request, query, findings, disclosure } = plan;
  const { collection } = query;
  const collation = request.collation ?? findings.datasets.get(collection)?.collation;
  const [rows, defaults]: [FiltersByCollection, FiltersByCollection] = [new Map(), new Map()];
  const filters = new Filters(
    plan.restrictions,
    (name, pipeline, rowCaps) =>
      // The operator asked for this scan, and no change to the query could avoid it.
      reader.aggregate(name, pipeline, { ...caps, ...rowCaps, mayScan: true }),
    (joined) => plan.idsMatching(joined, { reader, caps }),
    screen && ((...read) => screen.aroundKeys(...read)),
  );
  for (const name of disclosure.shown.keys()) {
    // A collation holds for every collection of a query, and must not change what their filters let through.
    const isForeign =
      collation && JSON.stringify(collation) !== JSON.stringify(findings.datasets.get(name)?.collation);
    const keep = (into: FiltersByCollection, own: Document[]): void => {
      if (own.length > 0) into.set(name, isForeign ? own.map(collationProof) : own);
    };
    keep(rows, await filters.rows(name));
    keep(defaults, await filters.defaults(name));
  }

  const orders = await fixedOrdersOf(plan, (name) =>
    [rows, defaults].flatMap((each) => each.get(name) ?? []),
  );
  // Masks are placed first, so that the filters come ahead of them and can test hidden fields.
  const masked = inFixedOrder(collection, maskPipeline(plan.pipeline, collection, plan), orders);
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

export function commandTooLarge(): ToolExecutionError {
  return new ToolExecutionError(
    "With its lists of keys and values, the query is over the 16 MB of a command.",
  );
}
