import type { Document } from "mongodb";
import { CREDENTIAL, WITHHELD } from "../../base/credentials.js";
import type { Dataset } from "../catalog/dataset.js";

/** The server limits how deeply an expression nests. What lies deeper in a document becomes null. */
const MASK_DEPTH = 12;

/** What a mask does at one level of a value. */
interface Rules {
  /** The visible items of the array or document at the path `at`. Both become lists of {k, v}, so that they are treated alike. */
  itemsOf(input: string, at: unknown): Document;
  /** A value that holds no others, as it may be shown. */
  shown(input: string): unknown;
}

const isNested = (input: unknown): Document => ({ $in: [{ $type: input }, ["object", "array"]] });
const pathOfItem = (input: string, at: unknown, item: string): Document => ({
  $cond: [{ $isArray: input }, at, { $concat: [at, ".", `${item}.k`] }],
});
const rebuilt = (input: string, items: Document): Document => ({
  $let: {
    vars: { items },
    in: {
      $cond: [
        { $isArray: input },
        { $map: { input: "$$items", in: "$$this.v" } },
        { $arrayToObject: "$$items" },
      ],
    },
  },
});

/** An expression that tests every key in a value against the policy, and so needs no sample. It is slow. */
export function maskByName(value: string, path: string, dataset: Dataset, isFlat: boolean): Document {
  // Looking a path up is several times quicker than matching it.
  const known = dataset.fields
    .map(([visible]) => `.${visible}`)
    .filter((visible) => visible.startsWith(path));
  const mask = (isFlat ? inLoops : byNesting)(rulesOf(dataset), value, { $literal: path });
  return { $let: { vars: { known: { $literal: known.slice(0, 200) } }, in: mask } };
}

function rulesOf({ visibility, ruleNames, fields }: Dataset): Rules {
  const holdsCredentials = visibility.hidesSecrets && fields.some(([, { credentials }]) => credentials);
  return {
    itemsOf(input, at) {
      const path = { $concat: [at, ".", "$$this.k"] };
      const isHidden = ruleNames.map((name) => ({
        $regexMatch: {
          input: { $concat: [{ $literal: name }, path] },
          regex: { $literal: visibility.fieldPattern?.source },
          options: "is",
        },
      }));
      const cond = { $or: [{ $in: [path, "$$known"] }, { $not: [{ $or: isHidden }] }] };
      const entries = { $filter: { input: { $objectToArray: input }, cond } };
      return { $cond: [{ $isArray: input }, { $map: { input, in: { v: "$$this" } } }, entries] };
    },
    shown(input) {
      const text = { $cond: [{ $eq: [{ $type: input }, "string"] }, input, ""] };
      const isCredential = { $regexMatch: { input: text, regex: { $literal: CREDENTIAL.source } } };
      return holdsCredentials ? { $cond: [isCredential, WITHHELD, input] } : input;
    },
  };
}

function byNesting(rules: Rules, input: string, at: unknown, depth = 0): Document {
  if (depth === MASK_DEPTH) return { $cond: [isNested(input), null, rules.shown(input)] };
  const item = `$$item${depth}`;
  const inner = byNesting(rules, `${item}.v`, `$$path${depth}`, depth + 1);
  const v = { $let: { vars: { [`path${depth}`]: pathOfItem(input, at, item) }, in: inner } };
  const items = { $map: { input: rules.itemsOf(input, at), as: `item${depth}`, in: { k: `${item}.k`, v } } };
  return { $cond: [isNested(input), rebuilt(input, items), rules.shown(input)] };
}

/**
 * Masks on a server that refuses deep commands. One loop takes the value apart, level by level, and another puts it
 * together from the deepest level up. It is slower still, above all on long arrays of documents.
 */
function inLoops(rules: Rules, value: string, path: unknown): Document {
  const item = { k: "$$item.k", v: "$$item.v", path: pathOfItem("$$node.v", "$$node.path", "$$item") };
  const items = { $map: { input: rules.itemsOf("$$node.v", "$$node.path"), as: "item", in: item } };
  const level = { $map: { input: "$$value.next", as: "node", in: { v: "$$node.v", items } } };
  const nestedItems = { $filter: { input: "$$this.items", as: "item", cond: isNested("$$item.v") } };
  const next = {
    $reduce: { input: "$$level", initialValue: [], in: { $concatArrays: ["$$value", nestedItems] } },
  };
  const apart = {
    $reduce: {
      input: { $range: [0, MASK_DEPTH] },
      initialValue: { levels: [], next: [{ v: value, path }] },
      in: {
        $let: { vars: { level }, in: { levels: { $concatArrays: [["$$level"], "$$value.levels"] }, next } },
      },
    },
  };

  // A node's nested items are the next ones of the level below that no earlier node has used.
  const places = { $range: [0, { $size: "$$this.items" }] };
  const itemAt = (use: unknown): Document => ({
    $let: { vars: { item: { $arrayElemAt: ["$$this.items", "$$at"] } }, in: use },
  });
  const nested = { $filter: { input: places, as: "at", cond: itemAt(isNested("$$item.v")) } };
  const below = {
    $arrayElemAt: ["$$below", { $add: ["$$value.used", { $indexOfArray: ["$$nested", "$$at"] }] }],
  };
  const v = { $cond: [isNested("$$item.v"), { $ifNull: [below, null] }, rules.shown("$$item.v")] };
  const node = rebuilt("$$node", { $map: { input: places, as: "at", in: itemAt({ k: "$$item.k", v }) } });
  const step = {
    done: { $concatArrays: ["$$value.done", [node]] },
    used: { $add: ["$$value.used", { $size: "$$nested" }] },
  };
  const nodes = {
    $reduce: {
      input: "$$this",
      initialValue: { done: [], used: 0 },
      in: { $let: { vars: { nested, node: "$$this.v" }, in: step } },
    },
  };
  const together = {
    $reduce: {
      input: "$$apart.levels",
      initialValue: { done: [] },
      in: { $let: { vars: { below: "$$value.done" }, in: nodes } },
    },
  };
  const whole = {
    $let: { vars: { apart }, in: { $first: { $getField: { field: "done", input: together } } } },
  };
  return { $cond: [isNested(value), whole, rules.shown(value)] };
}
