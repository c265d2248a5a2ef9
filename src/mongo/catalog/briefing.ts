import { TextIndex } from "../../search/text-index.js";
import type { Policy } from "../policy.js";
import type { Source } from "../source.js";
import type { Catalog } from "./catalog.js";
import { namesText } from "./names.js";
import { References } from "./references.js";
import { LEGEND, nameText, schemaText } from "./schema-text.js";

/** Budgets, in characters. */
const WHOLE_CATALOG = 18_000;
const NAMES = 4000;
const RELEVANT = 14_000;
const ONE_SCHEMA = 5000;

/** More schemas than this would not fit in the overview. */
const MAX_IN_OVERVIEW = 80;
/** Beyond this, collections are found by name, and sampled only once they are. */
const MAX_SURVEYED = 600;
const MAX_CANDIDATES = 60;
/** Of those, how many may be sampled while a question waits. */
const MAX_UNSAMPLED = 12;

/** What the model is told about the database under one policy. */
export class Briefing {
  readonly #index = new TextIndex<string>();
  /** What each collection was indexed from: its schema, or only its name. */
  readonly #indexed = new Map<string, Source | undefined>();
  readonly #texts = new WeakMap<Source, string>();
  #listed = { names: [] as string[], references: new References([]), text: "" };

  constructor(
    private readonly catalog: Catalog,
    private readonly policy: Policy,
  ) {}

  /** Samples every collection, unless there are too many. */
  async survey(): Promise<Source[]> {
    const { names } = await this.#list();
    const wanted =
      names.length <= MAX_SURVEYED ? names : names.filter((name) => this.catalog.isSampled(name));
    return this.catalog.sources(wanted, this.policy);
  }

  async overview(): Promise<string> {
    const { names, text } = await this.#list();
    if (names.length === 0) return "The database has no collections.";
    const whole = await this.#wholeCatalog();
    if (whole) return `The collections, from a sample. ${LEGEND}\n${whole}`;
    return `The collections, where * stands for part of a name (search_collections lists them):\n${text}\nThe schemas that a question likely needs come with it. ${LEGEND}`;
  }

  async relevantSchemas(question: string, also: string[]): Promise<string> {
    if (await this.#wholeCatalog()) return "";
    const { names, references } = await this.#list();
    const surveyed = new Map((await this.survey()).map((source) => [source.name, source]));
    this.#reindex(names, surveyed);

    const scores = new Map<string, number>();
    for (const { id, score } of this.#index.search(question)) {
      if (scores.set(id, score).size === MAX_CANDIDATES) break;
    }
    const best = Math.max(0.01, ...scores.values());
    const spelt = new Set(question.toLowerCase().match(/[\p{L}\p{N}_]+(?:[.-][\p{L}\p{N}_]+)*/gu));
    for (const name of names)
      if (/[\d_.-]/.test(name) && spelt.has(name.toLowerCase())) scores.set(name, best * 1.5);
    for (const name of also) if (this.#indexed.has(name)) scores.set(name, best * 2);

    const ranked = (): string[] => [...scores].sort(([, a], [, b]) => b - a).map(([name]) => name);
    const sample = async (): Promise<void> => {
      const missing = ranked().filter((name) => !surveyed.has(name));
      for (const source of await this.catalog.sources(missing.slice(0, MAX_UNSAMPLED), this.policy))
        surveyed.set(source.name, source);
    };
    await sample();
    // An answer often needs a join to a collection that the question does not mention.
    const direct = new Map(scores);
    for (const source of surveyed.values()) {
      for (const target of targetsOf(source, references)) {
        const [from = 0, to = 0] = [direct.get(source.name), direct.get(target)];
        if (from > 0) scores.set(target, Math.max(scores.get(target) ?? 0, from * 0.8));
        if (to > 0) scores.set(source.name, Math.max(scores.get(source.name) ?? 0, to * 0.7));
      }
    }
    await sample();

    let room = RELEVANT;
    const texts: string[] = [];
    for (const name of ranked()) {
      const source = surveyed.get(name);
      const text = source && this.#textOf(source);
      if (!text || text.length >= room) continue;
      room -= text.length + 1;
      texts.push(text);
    }
    return texts.join("\n");
  }

  async #wholeCatalog(): Promise<string | undefined> {
    const { names, references } = await this.#list();
    if (names.length > MAX_IN_OVERVIEW) return undefined;
    const sources = await this.catalog.sources(names, this.policy);
    const text = sources.map((source) => schemaText(source, references, WHOLE_CATALOG)).join("\n");
    return text.length <= WHOLE_CATALOG + 300 ? text : undefined;
  }

  async #list() {
    const names = await this.catalog.names(this.policy);
    if (names !== this.#listed.names) {
      const text = namesText(names.map(nameText), NAMES, (count) => (count < 10 ? "(a few)" : "(many)"));
      this.#listed = { names, references: new References(names), text };
    }
    return this.#listed;
  }

  #textOf(source: Source): string {
    const text = this.#texts.get(source) ?? schemaText(source, this.#listed.references, ONE_SCHEMA);
    this.#texts.set(source, text);
    return text;
  }

  #reindex(names: string[], sources: Map<string, Source>): void {
    const current = new Set(names);
    for (const name of this.#indexed.keys()) {
      if (current.has(name)) continue;
      this.#index.remove(name);
      this.#indexed.delete(name);
    }
    for (const name of names) {
      const source = sources.get(name);
      if (this.#indexed.has(name) && this.#indexed.get(name) === source) continue;
      const words = source?.fields.flatMap(([path, { isCategory, values }]) => [
        path.split(".").at(-1),
        ...(isCategory ? values : []),
      ]);
      this.#index.add(name, [name, name, name, ...(words ?? [])].join(" "));
      this.#indexed.set(name, source);
    }
  }
}

const targets = new WeakMap<Source, Set<string>>();

function targetsOf(source: Source, references: References): Set<string> {
  const found =
    targets.get(source) ??
    new Set(source.fields.flatMap(([path, field]) => references.targetOf(source.name, path, field) ?? []));
  targets.set(source, found);
  return found;
}
