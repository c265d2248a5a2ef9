import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isIndex } from "../language/values.js";
import type { Ordering } from "../lineage/account.js";
import type { Shape } from "../lineage/shape.js";
import type { Frame } from "./values/frame.js";

const PAIRS = 'Write the sort as pairs, such as [["region",1],["2024",-1]].';

export function bindSort(
  sort: unknown,
  shape: Shape,
  { findings, step, operation }: Frame,
): Document | Map<string, unknown> {
  const keys: Ordering["keys"] = [];
  const pairs = pairsOf(sort).map(([path, direction]): [string, unknown] => {
    if (isDocument(direction) && "$meta" in direction) return [path, direction];
    const key = path === "$natural" ? [] : findings.read(shape, path);
    findings.inspect(key);
    if (!/^(-?1|(a|de)sc(ending)?)$/i.test(String(direction)))
      throw new ToolExecutionError(`The sort direction of ${quote(path)} must be 1 or -1.`);
    const sign = /^[1a]/i.test(String(direction)) ? 1 : -1;
    keys.push({ path, shape: key, direction: sign });
    return [path, sign];
  });
  if (keys.length === pairs.length) findings.account.orderings.push({ keys, within: operation, step });
  return pairs.some(([path]) => isIndex(path)) ? new Map(pairs) : Object.fromEntries(pairs);
}

function pairsOf(sort: unknown): [string, unknown][] {
  if (isDocument(sort)) {
    const pairs = Object.entries(sort);
    if (pairs.length > 1 && pairs.some(([path]) => isIndex(path))) {
      throw new ToolExecutionError(`A JSON object loses the order of keys that are numbers. ${PAIRS}`);
    }
    return pairs;
  }
  if (!Array.isArray(sort)) throw new ToolExecutionError('A sort must be an object, such as {"total":-1}.');
  return sort.flatMap((item): [string, unknown][] => {
    if (isDocument(item)) return pairsOf(item);
    if (Array.isArray(item) && item.length === 2 && typeof item[0] === "string") return [[item[0], item[1]]];
    throw new ToolExecutionError(PAIRS);
  });
}
