import type { ResultTable } from "../../results/table.js";
import { toMongosh } from "../language/mongosh.js";
import type { QueryResult } from "../language/query.js";

export function tableOf(result: QueryResult): ResultTable {
  const { rows, truncated, isEmpty, show, query, kinds, dates, basis, doubts, reads } = result;
  return {
    rows,
    truncated,
    isEmpty,
    ...(show && { show }),
    query: toMongosh(query),
    kinds: new Map(kinds),
    dates,
    basis,
    warnings: doubts,
    reads,
  };
}
