import { keyIdentity } from "../../mongo/bind/values/keys.js";
import { instantAt, timeConditions } from "../emit/timing.js";
import type { Evaluation } from "../passes/evaluation.js";
import { numberOf } from "../passes/open-pass.js";
import { Scan } from "../passes/scan.js";
import { type Dating, type Range, timePathsOf, type Trail } from "../plan/nodes.js";
import { tooMany } from "../series/groups.js";

/** Adds an amount to one part of one row, for the entity at hand. */
export type Credit = (part: string, row: number, amount: number) => void;

/** What an entity adds to the parts. */
export type Judge = (entity: number, credit: Credit) => void;

const CHUNK = 2 ** 14;

/** Numbers for each entity, packed so that millions fit in little memory. A record is known by its place. */
export class Records {
  #chunks: Float64Array[] = [];
  /** For each entity, its newest record. Each record ends with the place of the one before. */
  #newest: number[] = [];
  #size = 0;

  constructor(private readonly width: number) {}

  add(entity: number, ...numbers: number[]): void {
    if (this.#size % CHUNK === 0) this.#chunks.push(new Float64Array(CHUNK * (this.width + 1)));
    while (this.#newest.length <= entity) this.#newest.push(-1);
    for (let field = 0; field < this.width; field++) this.set(this.#size, field, numbers[field] as number);
    this.set(this.#size, this.width, this.first(entity));
    this.#newest[entity] = this.#size++;
  }

  /** -1 if there is none. */
  first(entity: number): number {
    return this.#newest[entity] ?? -1;
  }

  next(record: number): number {
    return this.get(record, this.width);
  }

  /** The entity's record whose first number is this, or -1. */
  find(entity: number, key: number): number {
    let record = this.first(entity);
    while (record >= 0 && this.get(record, 0) !== key) record = this.next(record);
    return record;
  }

  get(record: number, field: number): number {
    return this.#chunks[Math.floor(record / CHUNK)]?.[(record % CHUNK) * (this.width + 1) + field] as number;
  }

  set(record: number, field: number, value: number): void {
    (this.#chunks[Math.floor(record / CHUNK)] as Float64Array)[(record % CHUNK) * (this.width + 1) + field] =
      value;
  }

  get size(): number {
    return this.#size;
  }

  clear(): void {
    [this.#chunks, this.#newest, this.#size] = [[], [], 0];
  }
}

/**
 * Reads the documents of entities one by one, in any order. No document of the server's ever holds one entity's events,
 * so one with a million of them is like any other.
 */
export class Trails {
  /** The number of each entity, by its key as text. */
  readonly entities = new Map<string, number>();

  /** By number, the keys that their text does not give back, such as a GUID in capitals or a compound key. */
  readonly #exactKeys = new Map<number, unknown>();

  constructor(private readonly evaluation: Evaluation) {}

  /** The key of each entity, by its number. */
  keys(): unknown[] {
    return [...this.entities.keys()].map((text, at) =>
      this.#exactKeys.has(at) ? this.#exactKeys.get(at) : text,
    );
  }

  /** With `admits`, an entity that is new gets a number. Otherwise its events are passed over. */
  async events(
    trail: Trail,
    range: Range,
    admits: boolean,
    take: (entity: number, time: number) => void,
  ): Promise<void> {
    // Taking an event twice changes nothing, so a query that starts over needs no fresh start.
    await this.#read(trail, trail.dating, range, [], () => ([key, time]) => {
      const entity = key == null || time == null ? undefined : this.#numberOf(key, admits);
      if (entity !== undefined) take(entity, Number(time));
    });
  }

  /** Each document that came into force before `end`, as its start, its end and its amount. */
  async levels(trail: Trail, amount: unknown, end: number, into: Records): Promise<void> {
    const [at = ""] = timePathsOf(trail.dating);
    await this.#read(trail, { kind: "event", at }, [-Infinity, end], [{ $multiply: [amount, 1] }], () => {
      into.clear();
      return ([key, ...values]) => {
        const [value, from, until] = [numberOf(values.pop(), trail.source.metric), ...values];
        // Documents of nobody count as one entity, so that the closing figure is the metric's own.
        if (value && from != null)
          into.add(
            this.#numberOf(key ?? null, true) as number,
            Number(from),
            Number(until ?? Infinity),
            value,
          );
      };
    });
  }

  async #read(
    { source, dating, entity }: Trail,
    chosenBy: Dating,
    range: Range,
    amounts: unknown[],
    begin: () => (values: unknown[]) => void,
  ): Promise<void> {
    const conditions = [...source.conditions, ...source.asked, ...timeConditions(chosenBy, [range])];
    const columns = [`$${entity}`, ...timePathsOf(dating).map(instantAt), ...amounts];
    const scan = await Scan.open(
      {
        ...source,
        conditions,
        columns,
        amounts: amounts.map((of) => ({ source, of })),
        dating: chosenBy,
        ranges: [range],
      },
      this.evaluation,
    );
    const names = scan.columns.map((column, at) => column && String.fromCharCode(97 + at));
    const near = scan.columns.flatMap((column, at) => (column ? [[names[at], column]] : []));
    await scan.run(
      [{ $project: { _id: 0, ...Object.fromEntries([...near, ...scan.keys]) } }],
      () => {
        const take = begin();
        return (row, far) => take(names.map((name, at): unknown => (name ? row[name as string] : far[at])));
      },
      { isDivisible: true },
    );
  }

  #numberOf(key: unknown, admits: boolean): number | undefined {
    const identity = keyIdentity(key);
    const known = this.entities.get(identity);
    if (known !== undefined || !admits) return known;
    const most = this.evaluation.limits.entities;
    if (this.entities.size >= most) throw tooMany("entities", most);
    if (typeof key === "string" ? key !== identity : identity.startsWith("\0"))
      this.#exactKeys.set(this.entities.size, key);
    this.entities.set(identity, this.entities.size);
    return this.entities.size - 1;
  }
}
