import type { Document } from "mongodb";
import type { Attributes } from "../../base/attributes.js";
import { didYouMean } from "../../base/suggest.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { NamedFilter, Reference } from "../../definitions/definitions.js";
import type { Calendar } from "../../time/calendar.js";
import { bindTrustedFilter, findingsOfJoined } from "../bind/trusted.js";
import { needsJoin } from "../bind/values/computed.js";
import type { Findings } from "../bind/values/findings.js";
import type { Dataset } from "../catalog/dataset.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { MissingAttributeError } from "../language/attribute.js";
import type { RowRule } from "../visibility/row-sets.js";
import { HiddenError } from "../visibility/visibility.js";

/**
 * A label that does not exist, a date against a plain number, an operator in the place of a value. Such a condition
 * would let everything through under `$ne`. A value of another type is no mistake: filters often allow for several.
 */
const MISTAKES = new Set(["absent-value", "unix-unit", "code-as-data"]);

/** A default, with the collection that it is written under. */
export interface Default extends NamedFilter {
  collection: string;
  /** It reads something that the asker may not see. */
  isHidden: boolean;
}

/** A filter of the operator's, bound. */
export interface BoundFilter {
  filter: Document;
  findings: Findings;
  /** Set for a default that reads a rollup or a document in force. It takes a query of its own, so `filter` is empty. */
  joined?: Default;
}

/** Which of a collection's documents are kept: those that meet its own conditions, and its parents' rules. */
export interface Rule<Own extends BoundFilter = BoundFilter> {
  collection: string;
  own: Own[];
  parents: { path: string; reference: Reference; rule: Rule<Own> }[];
  /** For row filters: see `RowRule`. */
  required?: string[][];
}

export type DefaultsRule = Rule<BoundFilter & { declared: Default }>;

/** The row filters and defaults of one query, worked out from the definitions with no look at the rows. */
export class Restrictions {
  /** The defaults that the query's collections have, and that the request lifts. */
  readonly lifted: Default[] = [];
  readonly #rows = new Map<RowRule, Promise<Rule>>();
  readonly #defaults = new Map<string, Promise<DefaultsRule | undefined>>();

  constructor(
    readonly reader: VisibleReader,
    readonly calendar: Calendar,
    private readonly ignored: string[] = [],
    /** For defaults. A row filter has only the attributes that its policy gives it. */
    private readonly me: Attributes = {},
  ) {}

  async rowsOf(collection: string): Promise<Rule | undefined> {
    const written = this.reader.visibility.rows.ruleOf(collection);
    return written && this.#rowRule(written);
  }

  defaultsOf(collection: string): Promise<DefaultsRule | undefined> {
    if (!this.#defaults.has(collection)) this.#defaults.set(collection, this.#defaultsRule(collection));
    return this.#defaults.get(collection) as Promise<DefaultsRule | undefined>;
  }

  #rowRule(written: RowRule): Promise<Rule> {
    const bind = async (): Promise<Rule> => {
      const { collection, filters, required } = written;
      const dataset = await this.#unmasked(collection, "A row filter");
      const { rows = [] } = this.reader.visibility.hide;
      const trusted = Object.fromEntries(rows.flatMap(({ me = {} }) => Object.entries(me)));
      const own = filters.map((filter) => this.#bind(filter, dataset, trusted, "A row filter"));
      const parents: Rule["parents"] = [];
      for (const parent of written.parents)
        parents.push({ ...parent, rule: await this.#rowRule(parent.rule) });
      return { collection, own, parents, required };
    };
    if (!this.#rows.has(written)) this.#rows.set(written, bind());
    return this.#rows.get(written) as Promise<Rule>;
  }

  async #defaultsRule(collection: string): Promise<DefaultsRule | undefined> {
    const own: DefaultsRule["own"] = [];
    for (const declared of await defaultsIn(collection, this.reader)) {
      if (this.ignored.includes(declared.name)) {
        this.lifted.push(declared);
      } else {
        const what = declared.isHidden ? "A default" : `The default ${quote(declared.name)}`;
        const dataset = await this.#unmasked(collection, what);
        const bound = needsJoin(declared.filter, dataset)
          ? {
              filter: {},
              findings: findingsOfJoined(declared.filter, dataset, this.calendar, this.me),
              joined: declared,
            }
          : this.#bind(declared.filter, dataset, this.me, what, !declared.isHidden);
        own.push({ ...bound, declared });
      }
    }
    const parents = await this.#inheritedBy(collection);
    return own.length + parents.length > 0 ? { collection, own, parents } : undefined;
  }

  /** The definitions file has no ring of inheriting references. */
  async #inheritedBy(collection: string): Promise<DefaultsRule["parents"]> {
    const parents: DefaultsRule["parents"] = [];
    for (const [path, { reference }] of this.reader.visibility.definitions.collections.get(collection)
      ?.fields ?? []) {
      const rule = reference?.inherit && (await this.defaultsOf(reference.collection));
      if (rule) parents.push({ path, reference, rule });
    }
    return parents;
  }

  async #unmasked(collection: string, what: string): Promise<Dataset> {
    const { whole } = this.reader;
    // The reader's own refusal would suggest names, hidden ones among them.
    if (!((await whole.typeOf(collection)) ?? (await whole.typeOf(collection, { fresh: true }))))
      throw cannotApply(what, "It rests on a collection that does not exist.");
    return whole.dataset(collection);
  }

  #bind(filter: Document, dataset: Dataset, me: Attributes, what: string, mayExplain = false): BoundFilter {
    try {
      const condition = bindTrustedFilter(filter, dataset, this.calendar, me);
      const mistake = condition.findings.warnings.find(({ code }) => MISTAKES.has(code));
      if (mistake) throw new ToolExecutionError(mistake.forModel);
      return condition;
    } catch (error) {
      if (!(error instanceof ToolExecutionError) || error instanceof MissingAttributeError) throw error;
      throw cannotApply(what, mayExplain ? error.message : "Ask whoever runs Mango to check it.", error);
    }
  }
}

/** For a default or a row filter that is broken, which no change to the query can mend. */
export function cannotApply(what: string, reason: string, cause?: unknown): ToolExecutionError {
  return new ToolExecutionError(`${what} cannot be applied, so the query was not run. ${reason}`, { cause });
}

/** Throws unless each name is that of a default which the asker may lift. */
export async function checkLifted(names: string[], reader: VisibleReader): Promise<void> {
  const { collections } = reader.visibility.definitions;
  for (const name of names) {
    const [owner] =
      [...collections].find(([, { defaults }]) => defaults.some((each) => each.name === name)) ?? [];
    const found = owner && (await defaultsIn(owner, reader)).find((each) => each.name === name);
    if (found && found.isHidden) throw new HiddenError(`The default ${quote(name)} cannot be lifted here.`);
    if (found) continue;
    const all = await Promise.allSettled([...collections.keys()].map((each) => defaultsIn(each, reader)));
    const known = all
      .flatMap((result) => (result.status === "fulfilled" ? result.value : []))
      .flatMap((each) => (each.isHidden ? [] : each.name));
    const advice = known.length > 0 ? ` There are: ${known.join(", ")}.` : " Leave ignore_defaults out.";
    throw new ToolExecutionError(
      `There is no default named ${quote(name)}.${didYouMean(name, known) || advice}`,
    );
  }
}

async function defaultsIn(collection: string, reader: VisibleReader): Promise<Default[]> {
  const all = reader.visibility.definitions.collections.get(collection)?.defaults ?? [];
  const seen = all.length > 0 ? (await reader.outline(collection))?.definition.defaults : [];
  return (seen ?? all.map((each) => ({ ...each, isHidden: true }))).map((each) => ({ ...each, collection }));
}

/** The rule, and all those that it inherits. */
export function rulesWithin<Own extends BoundFilter>(rules: (Rule<Own> | undefined)[]): Rule<Own>[] {
  const all = new Set(rules.filter((rule) => rule !== undefined));
  for (const { parents } of all) for (const { rule } of parents) all.add(rule);
  return [...all];
}
