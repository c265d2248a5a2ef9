import { entriesWithin } from "../../base/documents.js";
import { isWithin } from "../../base/paths.js";
import { lastNameOf, parentOf } from "../../base/text.js";
import type { Definitions } from "../../definitions/definitions.js";
import { inputsOf, type Metric, splitFigure } from "../../definitions/metric.js";
import { inWords, plural, singular, wordsOf } from "../../english/names.js";
import { nameKey } from "../../english/tokens.js";
import type { VisibleMetrics } from "../offered.js";
import { type Hop, type Place, placesOn, routeOf } from "../plan/routes.js";

/** A dimension or a segment, as one metric reaches it. */
export interface Facet {
  kind: "dimension" | "segment";
  /** As `by` or `$segment` takes it. */
  path: string;
  /** As a filter takes it, which for a reference is the path of its label. */
  filterPath: string;
  /** Where its values are stored, or its segment is defined. */
  place: Place;
  /** Equal for the metrics that share it, whichever way each reaches it. */
  id: string;
  isOwn: boolean;
  /** Whether each value stands for one record, as a customer's name does. */
  isRecord?: boolean;
  /** Whether it is a segment of what belongs to the asker. */
  isMine?: boolean;
  /** For a title. */
  words: string;
  /** The `nameKey`s that it goes by. */
  names: string[];
  /** Those of the documents that hold it: "customer" in "EMEA customers". */
  nouns: string[];
}

/** What can be said of one metric. */
export interface Scope {
  facets: Facet[];
  /** The `nameKey`s of what it counts. */
  nouns: string[];
  /** The verbs that only repeat its date, as "placed" does for `placedAt`. */
  dateVerbs: string[];
  /** That of its target, which is set for only some of its dimensions. */
  target?: Scope;
}

const NAME_FIELD = /^(name|title|label|full_?name|display_?name)$/i;
/** These say enough alone: "by reason" for `cancelReason`. */
const HEAD_NOUNS = new Set("reason method type source channel category tier country city".split(" "));
const KEY_ENDING = /_id$|Id$/;
const CREATION = ["created", "opened", "raised"];

/** `metric.dimensions` holds only those that the policy shows. */
export async function scopeOf(
  metric: Metric,
  definitions: Definitions,
  visible: VisibleMetrics,
): Promise<Scope> {
  const homes = homesOf(metric, definitions);
  const [home = { collection: "" }] = homes;
  const facets = new Map<string, Facet>();
  const addDimension = async (path: string): Promise<void> => {
    const from =
      homes.find(({ collection }) => routeOf(definitions, collection, path).hops.length > 0) ?? home;
    const facet = dimensionOf(definitions, from.collection, path);
    if (await visible.sees(placesOn(routeOf(definitions, from.collection, facet.filterPath))))
      facets.set(facet.path, facet);
  };
  const addSegments = async (collection: string, hop?: Hop): Promise<void> => {
    for (const { name, filter } of (await visible.outline(collection))?.definition.segments ?? []) {
      const isMine = [...entriesWithin(filter)].some(([key]) => key === "$me");
      const path = hop ? `${hop.name}.${name}` : name;
      const place = { collection, path: name };
      facets.set(`$${path}`, {
        kind: "segment",
        path,
        filterPath: path,
        place,
        id: JSON.stringify(["segment", place]),
        isOwn: !hop,
        isMine,
        words: `${isMine ? "my" : inWords(name)} ${inWords(hop ? plural(hop.name) : lastNameOf(collection))}`,
        names: keysOf([name]),
        nouns: keysOf(nounsOf(definitions, collection, hop)),
      });
    }
  };

  for (const path of metric.dimensions) await addDimension(path);
  if (homes.every(({ collection }) => collection === home.collection)) await addSegments(home.collection);
  for (const hop of sharedHops(definitions, homes)) {
    const { collection, field } = hop.reference;
    if (!(await visible.sees([hop, { collection, path: field }]))) continue;
    if (definitions.collections.get(collection)?.label) await addDimension(hop.name);
    await addSegments(collection, hop);
  }

  const counted =
    home.distinct && definitions.collections.get(home.collection)?.fields.get(home.distinct)?.reference;
  const target = definitions.metrics.get(metric.target?.metric ?? "");
  const verbs = homes.map(({ time = "" }) => wordsOf(lastNameOf(time))[0] ?? "");
  const [verb = ""] = new Set(verbs).size === 1 ? verbs : [];
  return {
    facets: [...facets.values()],
    ...(target && { target: await scopeOf({ ...target, target: undefined }, definitions, visible) }),
    nouns: keysOf(
      counted
        ? nounsOf(definitions, counted.collection)
        : home.distinct
          ? [lastNameOf(home.distinct).replace(KEY_ENDING, "")]
          : nounsOf(definitions, home.collection),
    ),
    dateVerbs: CREATION.includes(verb) ? CREATION : verb.endsWith("ed") ? [verb] : [],
  };
}

interface Home {
  collection: string;
  unwind?: string;
  distinct?: string;
  time?: string;
}

/** The collections from which its paths start. */
function homesOf(metric: Metric, definitions: Definitions): Home[] {
  if (metric.kind === "measure") return [metric];
  if ("of" in metric) return [{ collection: metric.of }];
  const inputs = inputsOf(metric).flatMap((name) => definitions.metrics.get(splitFigure(name)[0]) ?? []);
  return inputs.flatMap((input) => homesOf(input, definitions));
}

/** The references that all of them have. One inside a list that is not unwound would take in the whole document. */
function sharedHops(definitions: Definitions, homes: Home[]): Hop[] {
  const [first = [], ...others] = homes.map(({ collection, unwind = "" }) =>
    [...(definitions.collections.get(collection)?.fields ?? [])].flatMap(([path, { reference }]) =>
      reference && !reference.asOf && (!path.includes(".") || isWithin(path, unwind))
        ? [{ collection, path, reference, name: reference.as ?? path }]
        : [],
    ),
  );
  const isSame = (a: Hop, b: Hop): boolean =>
    a.name === b.name && a.reference.collection === b.reference.collection;
  return first.filter((hop) => others.every((hops) => hops.some((other) => isSame(hop, other))));
}

function dimensionOf(definitions: Definitions, home: string, written: string): Facet {
  const labelOf = (collection = ""): string | undefined => definitions.collections.get(collection)?.label;
  const fieldAt = ({ collection, path }: Place) => definitions.collections.get(collection)?.fields.get(path);
  const label = labelOf(fieldAt(routeOf(definitions, home, written))?.reference?.collection);
  const filterPath = label ? `${written}.${label}` : written;
  const { hops, ...place } = routeOf(definitions, home, filterPath);
  const hop = hops.at(-1);
  const isLabel = place.path === labelOf(place.collection);
  const isRecord = hop !== undefined && (isLabel || NAME_FIELD.test(place.path));
  const { sameAs, synonyms = [] } = fieldAt(place) ?? {};
  const nouns = nounsOf(definitions, place.collection, hop);

  const steps = filterPath.split(".");
  const last = lastNameOf(filterPath);
  const head = wordsOf(last).at(-1) ?? "";
  const own = [last, ...synonyms, ...(HEAD_NOUNS.has(head) ? [head] : [])];
  const names = [
    ...steps.map((_step, at) => steps.slice(at).join(".")),
    ...own,
    ...nouns.flatMap((noun) => own.map((name) => `${noun} ${name}`)),
    ...(isRecord ? [...nouns, ...(fieldAt(hop)?.synonyms ?? [])] : []),
  ];
  const isVague = isRecord || NAME_FIELD.test(last) || /^_?id$/.test(last);
  return {
    kind: "dimension",
    path: hop && isLabel ? hop.name : written,
    filterPath,
    place,
    id: JSON.stringify(sameAs ? [sameAs.collection, sameAs.field] : [place.collection, place.path]),
    isOwn: !hop,
    isRecord,
    words: inWords(
      isRecord ? lastNameOf(hop.name) : isVague ? `${lastNameOf(parentOf(filterPath))} ${last}` : last,
    ),
    names: keysOf(names),
    nouns: keysOf(nouns),
  };
}

function nounsOf({ collections }: Definitions, collection: string, hop?: Hop): string[] {
  const alias = hop ? [lastNameOf(hop.name).replace(KEY_ENDING, "")] : [];
  return [...alias, singular(lastNameOf(collection)), ...(collections.get(collection)?.synonyms ?? [])];
}

function keysOf(names: string[]): string[] {
  return [...new Set(names.flatMap((name) => [nameKey(name), nameKey(inWords(name))]))];
}

/** The facet as these metrics are asked for it, if all of them have it. */
export function sharedFacet(facet: Facet, scopes: Scope[]): Facet | undefined {
  let longest: Facet | undefined;
  for (const { facets } of scopes) {
    const same = facets.filter(({ id }) => id === facet.id);
    // In a table of invoices and accounts, `account.region` is plain `region` for the accounts.
    const near = same.filter(({ isOwn }) => isOwn || facet.isOwn);
    const own = same.find(({ path }) => path === facet.path) ?? (near.length === 1 ? near[0] : undefined);
    if (!own || (longest && !longest.isOwn && !own.isOwn && longest.path !== own.path)) return undefined;
    if (!longest || (longest.isOwn && !own.isOwn)) longest = own;
  }
  return longest;
}
