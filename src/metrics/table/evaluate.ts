import { deadReference } from "../../mongo/spoilers/misses.js";
import { lookWith } from "../../mongo/spoilers/screen.js";
import { WithheldError } from "../../mongo/spoilers/spoiler.js";
import { followJourney } from "../journeys/follow.js";
import { aggregate } from "../passes/aggregates.js";
import type { Evaluation } from "../passes/evaluation.js";
import { onLatestDays } from "../passes/snapshots.js";
import {
  type AggregateNode,
  type Journey,
  leavesOf,
  type Node,
  pathsReadBy,
  type Ranges,
  readsOf,
} from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";
import { calculated, type Series, spread } from "../series/arithmetic.js";
import { type Groups, WHOLE } from "../series/groups.js";
import type { Tally } from "../series/tally.js";

/** What one leaf came to. It has no tally if it read nothing. */
interface Leaf {
  ranges: Ranges;
  now: number;
  isSplit: boolean;
  /** Whether it is 0, and not null, where there are no documents. */
  isTotal: boolean;
  tally?: Tally;
  seen?: Set<number>;
}

/** The figures of the nodes that were evaluated. From here on it is arithmetic. */
export class Figures {
  constructor(private readonly leaves: Map<Node, Leaf>) {}

  series(node: Node, group = WHOLE): Series {
    if (node.kind === "spread")
      return spread(
        this.#found(node.input, group).map((figure) => figure ?? null),
        node,
      );
    if (node.kind === "formula") {
      const inputs = new Map(
        Object.entries(node.inputs).map(([name, input]) => [name, this.series(input, group)]),
      );
      const [first = []] = inputs.values();
      return first.map((_figure, row) => calculated(node.formula, (name) => inputs.get(name)?.[row] ?? null));
    }
    const { ranges, now, isTotal } = this.leaves.get(node) as Leaf;
    return this.#found(node, group).map((figure, row) => {
      const range = ranges[row];
      return figure ?? (isTotal && range && range[0] <= now ? 0 : null);
    });
  }

  /** For each row, whether any document counts in it. */
  hasDocuments(node: Node, group = WHOLE): boolean[] {
    if (node.kind === "spread") return this.series(node, group).map((figure) => figure !== null);
    if (node.kind !== "formula") return this.#found(node, group).map((figure) => figure !== undefined);
    const inputs = Object.values(node.inputs).map((input) => this.hasDocuments(input, group));
    return inputs[0]?.map((_has, row) => inputs.some((input) => input[row])) ?? [];
  }

  isEmpty(node: Node): boolean {
    return leavesOf(node).every((leaf) => this.leaves.get(leaf)?.tally?.isEmpty ?? true);
  }

  /** The starts of the units in which a node that `seeks` found documents. */
  seen(node: Node): Set<number> {
    return this.leaves.get(node)?.seen ?? new Set();
  }

  #found(node: Node, group: number): (number | null | undefined)[] {
    const { ranges, tally, isSplit } = this.leaves.get(node) as Leaf;
    return tally?.figuresOf(isSplit ? group : WHOLE) ?? ranges.map(() => undefined);
  }
}

/** Reads what the nodes need. Equal leaves are read once, and those of one collection together. */
export async function evaluate(nodes: Node[], groups: Groups, evaluation: Evaluation): Promise<Figures> {
  await requireLiveReferences(nodes, evaluation);
  const all = [...new Set(nodes.flatMap(leavesOf))];
  const leaves = new Map<Node, Leaf>();

  const aggregates = async (): Promise<void> => {
    const [days, firsts] = [new Map<string, Promise<AggregateNode>>(), new Map<string, AggregateNode>()];
    const resolved = new Map<Node, AggregateNode>();
    for (const leaf of all) {
      if (leaf.kind === "part") continue;
      let node = leaf.kind === "snapshot" ? leaf.input : leaf;
      if (leaf.kind === "snapshot") {
        const key = JSON.stringify([{ ...node.source, metric: "", by: [] }, node.dating, node.ranges]);
        if (!days.has(key)) days.set(key, onLatestDays(leaf, groups, evaluation));
        node = { ...node, ranges: (await (days.get(key) as Promise<AggregateNode>)).ranges };
      }
      const key = JSON.stringify(node);
      firsts.set(key, firsts.get(key) ?? node);
      resolved.set(leaf, firsts.get(key) as AggregateNode);
    }
    const outcomes = await aggregate([...firsts.values()], groups, evaluation);
    for (const [leaf, node] of resolved) {
      const isTotal = node.value.kind === "sum" || node.value.kind === "distinct";
      leaves.set(leaf, { ...node, ...outcomes.get(node), isSplit: node.source.by.length > 0, isTotal });
    }
  };

  const parts = all.filter((leaf) => leaf.kind === "part");
  const keys = new Map(
    [...new Set(parts.map(({ journey }) => journey))].map((journey) => [journey, keyOf(journey)]),
  );
  const journeys = [...new Set(keys.values())].map(async (key) => {
    const own = parts.filter(({ journey }) => keys.get(journey) === key);
    // One reading gives both the groups and the whole.
    const { journey } =
      own.find((part) => part.journey.entities.by.length > 0) ?? (own[0] as (typeof own)[number]);
    const tallies = await followJourney(journey, new Set(own.map(({ part }) => part)), groups, evaluation);
    for (const node of own) {
      const isSplit = node.journey.entities.by.length > 0;
      leaves.set(node, {
        ranges: journey.ranges,
        now: journey.now,
        isSplit,
        isTotal: true,
        tally: tallies.get(node.part),
      });
    }
  });
  await Promise.all([aggregates(), ...journeys]);
  return new Figures(leaves);
}

function keyOf(journey: Journey): string {
  return JSON.stringify({ ...journey, entities: { ...journey.entities, by: [] } });
}

/** If no key of a reference matches, every document would land in the group of none. */
async function requireLiveReferences(
  nodes: Node[],
  { running: { reader, caps }, known }: Evaluation,
): Promise<void> {
  const hops = readsOf(nodes).flatMap((read) =>
    pathsReadBy(read).flatMap((path) => routeOf(known.definitions, read.source.collection, path).hops),
  );
  const checks = [...new Map(hops.map((hop) => [`${hop.collection} ${hop.path}`, hop])).values()].map(
    ({ collection, path, reference }) => {
      const [near, far] = [known.dataset(collection), known.dataset(reference.collection)];
      if (!near || near.computedAt(path) || far?.computedAt(reference.field)) return [];
      return deadReference(near, path, reference, [lookWith(reader, caps), lookWith(reader.whole, caps)]);
    },
  );
  const dead = (await Promise.all(checks.map(async (check) => check))).flat();
  if (dead.length > 0) throw new WithheldError(dead);
}
