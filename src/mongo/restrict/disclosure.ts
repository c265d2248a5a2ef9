import type { Document } from "mongodb";
import { entriesWithin } from "../../base/documents.js";
import { lastNameOf, quote } from "../../base/text.js";
import type { Warning } from "../../results/table.js";
import type { BoundQuery } from "../bind/query.js";
import { Placeholder } from "../language/query.js";
import type { Visibility } from "../visibility/visibility.js";
import type { FiltersByCollection } from "./apply.js";
import { type Clash, clashOf } from "./clash.js";
import { brokenInherits, lackOf } from "./lacking.js";
import { type Default, type DefaultsRule, type Restrictions, rulesWithin } from "./restrictions.js";

/** What the asker is told of a query's defaults and row filters. It holds nothing that is hidden. */
export interface Disclosure {
  /** The filters as a query shows them, and what their placeholders stand for. */
  shown: FiltersByCollection;
  comments: string[];
  basis: string[];
  /** What the periods in the defaults were taken to mean. */
  dates: string[];
  clashes: Clash[];
  warnings: Warning[];
}

/** Throws if one of the filters cannot be bound. */
export async function disclosureOf(restrictions: Restrictions, bound: BoundQuery): Promise<Disclosure> {
  const { findings } = bound;
  const { visibility } = restrictions.reader;
  const shown: FiltersByCollection = new Map();
  const comments = new Set<string>();
  const placeholder = (name: string, meaning: string): Document => {
    const identifier = name.toUpperCase().replaceAll(/\W+/g, "_");
    comments.add(`${identifier} stands for ${meaning}.`);
    return new Placeholder(identifier);
  };
  const direct: DefaultsRule[] = [];
  let hasRowFilter = false;
  for (const [collection, dataset] of findings.datasets) {
    const [rows, defaults] = [
      await restrictions.rowsOf(collection),
      await restrictions.defaultsOf(collection),
    ];
    const filters = [
      ...(rows
        ? [placeholder(`row filter ${collection}`, `the rows of ${collection} that may be seen here`)]
        : []),
      ...(defaults?.own ?? []).map(({ filter, declared, joined }) => {
        if (!declared.isHidden && !joined) return filter;
        const name = mayName(declared, visibility) ? declared.name : `on ${collection}`;
        return placeholder(`default ${name}`, "a default that is not spelt out here");
      }),
      ...(defaults?.parents ?? []).map(({ path, reference }) =>
        dataset.definition.fields.get(path)?.reference
          ? {
              [path]: {
                $nin: placeholder(
                  `left out ${reference.collection}`,
                  `the keys of the ${reference.collection} that defaults leave out`,
                ),
              },
            }
          : placeholder(`inherited by ${collection}`, "a default that is not spelt out here"),
      ),
    ];
    if (filters.length > 0) shown.set(collection, filters);
    if (defaults) direct.push(defaults);
    hasRowFilter ||= rows !== undefined;
  }

  const rules = rulesWithin(direct);
  const applied = rules.flatMap(({ own }) => own);
  const visible = applied.filter(({ declared }) => !declared.isHidden);
  const lacks = await Promise.all(
    applied.map(async (each) => (each.declared.isHidden ? undefined : lackOf(each, restrictions.reader))),
  );
  const broken = await Promise.all(rules.map((rule) => brokenInherits(rule, restrictions.reader)));
  const basis = [
    ...applied.flatMap(({ declared }, at) => [
      appliedText(declared, visibility),
      ...(lacks[at] ? [`No document was found with ${lacks[at].path}, which that default tests.`] : []),
    ]),
    ...restrictions.lifted.map(liftedText),
    ...(hasRowFilter ? ["Only the rows that may be seen here."] : []),
    ...findings.basis,
  ];
  return {
    shown,
    comments: [...comments],
    basis: [...new Set(basis)],
    dates: visible.flatMap((condition) => [...condition.findings.calendar.resolved]),
    clashes: visible.flatMap((condition) => clashOf(condition, bound) ?? []),
    warnings: [...lacks.flatMap((lack) => lack?.warning ?? []), ...broken.flat()],
  };
}

function appliedText(declared: Default, visibility: Visibility): string {
  if (!mayName(declared, visibility)) return "A default that cannot be lifted here applies.";
  const { name, description, collection } = declared;
  if (description) return `By default: ${withoutStop(description)}.`;
  return `The default ${quote(name)} applies${declared.isHidden ? "" : ` to ${collection}`}.`;
}

function liftedText({ name, description }: Default): string {
  return `The default ${quote(name)}${description ? ` (${withoutStop(description)})` : ""} is lifted here.`;
}

function withoutStop(sentence: string): string {
  return sentence.trim().replace(/\.$/, "");
}

/** A hidden default still goes by the team's words for it, unless they name what it reads. */
function mayName(
  { isHidden, name, description = "", filter, collection }: Default,
  visibility: Visibility,
): boolean {
  if (!isHidden) return true;
  const words = `${name} ${description}`.toLowerCase();
  const computed = [...(visibility.definitions.collections.get(collection)?.fields.values() ?? [])];
  const paths = [...entriesWithin([filter, computed.map(({ expression }) => expression)])]
    .flatMap(([key, value]) => (typeof value === "string" ? [key, value.replace(/^\$+/, "")] : [key]))
    .filter((path) => visibility.hidesField(collection, path));
  const names = [...paths, ...(visibility.hidesCollection(collection) ? [collection] : [])];
  return !names.some((hidden) => words.includes(lastNameOf(hidden).toLowerCase()));
}
