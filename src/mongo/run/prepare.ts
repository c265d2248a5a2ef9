import type { Document } from "mongodb";
import type { Attributes } from "../../base/attributes.js";
import { quote } from "../../base/text.js";
import type { PathRead } from "../../results/table.js";
import { Calendar } from "../../time/calendar.js";
import type { AttachedList } from "../../tools/attached-list.js";
import { type BoundQuery, bindQuery, type Prepared } from "../bind/query.js";
import { inSlices } from "../bind/values/columns.js";
import type { Dataset } from "../catalog/dataset.js";
import { searchesHidden } from "../catalog/indexes.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { MAX_PROBES } from "../driver/probe.js";
import type { Locate } from "../joins/sides.js";
import { stepsOf } from "../joins/steps.js";
import { guard } from "../language/guard.js";
import type { Request } from "../language/request.js";
import { nameOf } from "../lineage/shape.js";
import { disclosureOf } from "../restrict/disclosure.js";
import { KEY_LIMITS, type KeyLimits } from "../restrict/key-list.js";
import { checkLifted, Restrictions } from "../restrict/restrictions.js";
import { HiddenError } from "../visibility/visibility.js";
import { idsMatching } from "./joined-default.js";
import { lookUpLabels } from "./labels.js";
import type { ReadyQuery } from "./ready-query.js";

/** Who is asking, of what, and when. */
export interface QueryContext {
  reader: VisibleReader;
  me?: Attributes | undefined;
  timeZone: string;
  now: Date;
  lists?: AttachedList[];
  keyLimits?: KeyLimits;
}

export function calendarOf({ reader, timeZone, now }: QueryContext): Calendar {
  return new Calendar(timeZone, now, reader.visibility.definitions.calendar);
}

/** Everything up to running: guard, bind, and work out the defaults. Throws for a request that is refused. */
export async function prepare(
  request: Request,
  reading: QueryContext,
  screened?: string,
): Promise<ReadyQuery> {
  const { reader } = reading;
  const prepared = await bindToStoredTypes(request, reading, screened);
  const { findings, pipeline } = prepared;
  for (const { dataset, kind } of findings.searches) {
    if (await searchesHidden(reader, dataset, kind)) {
      const advice = kind === "text" ? "Use $regex on a field." : "Name a visible field as its key.";
      throw new HiddenError(
        `The ${kind} index of ${quote(dataset.name)} cannot be searched under this policy. ${advice}`,
      );
    }
  }
  const places = new Map<string, ReturnType<Locate>>();
  for (const name of findings.datasets.keys()) places.set(name, await reader.locate(name));
  const locate = (name: string) => places.get(name) as ReturnType<Locate>;
  // This refuses a join that cannot leave its database.
  if (places.size > 1) stepsOf(request.collection, pipeline, locate);

  if (request.ignore_defaults) await checkLifted(request.ignore_defaults, reader);
  const restrictions = new Restrictions(reader, findings.calendar, request.ignore_defaults, reading.me);
  const masked = new Set(findings.inspected.map(({ dataset }) => dataset.name));
  const limits = await Promise.all([...masked].map((name) => reader.queries.limitsNesting(name)));
  return {
    ...prepared,
    request,
    restrictions,
    disclosure: await disclosureOf(restrictions, prepared),
    locate,
    keyLimits: reading.keyLimits ?? KEY_LIMITS,
    limitsNesting: limits.includes(true),
    idsMatching: ({ name, collection, filter }, lane) => {
      // A default is the operator's, and leaves out the same documents for everybody.
      const ignore_defaults = [...(request.ignore_defaults ?? []), name];
      const ready = (pipeline: Document[]): Promise<ReadyQuery> =>
        prepare(
          { operation: "aggregate", collection, pipeline, ignore_defaults },
          { ...reading, reader: reader.whole },
        );
      return idsMatching(filter, ready, lane);
    },
  };
}

async function bindToStoredTypes(
  request: Request,
  reading: QueryContext,
  screened?: string,
): Promise<Prepared> {
  const { reader, lists, me } = reading;
  const collections = new Set(guard(request));
  const labels = new Map<string, unknown[]>();
  const bind = async (): Promise<BoundQuery> => {
    const datasets = new Map<string, Dataset>();
    for (const name of collections) datasets.set(name, await reader.dataset(name));
    const attempt = await inSlices(() =>
      bindQuery(request, datasets, calendarOf(reading), lists, labels, me, screened),
    );
    const { wantedDatasets, wantedLabels, calendar } = attempt.findings;
    for (const name of wantedDatasets) collections.add(name);
    for (const [reference, texts] of wantedLabels)
      for (const [id, keys] of await lookUpLabels(reference, [...texts], reader, calendar))
        labels.set(id, keys);
    return wantedDatasets.size + wantedLabels.size > 0 ? bind() : attempt;
  };
  let bound = await bind();
  if (bound.findings.gaps.length === 0) return { ...bound, gaps: [] };

  // A path that the sample lacks may be rare or new, and then its type is needed too.
  const unseen = new Map(
    bound.findings.gaps.flatMap(({ places }) => places.map((place) => [nameOf(place), place])),
  );
  const isThere = new Map<string, boolean | undefined>();
  await Promise.all(
    [...unseen].slice(0, MAX_PROBES).map(async ([name, { dataset, path }]) => {
      isThere.set(name, (await reader.findPaths(dataset.name, [path])).get(path));
    }),
  );
  if ([...isThere.values()].includes(true)) bound = await bind();
  const gaps = bound.findings.gaps.flatMap((gap) => {
    const results = gap.places.map((place) => isThere.get(nameOf(place)));
    return results.includes(true) ? [] : [{ ...gap, isCertain: !results.includes(undefined) }];
  });
  return { ...bound, gaps };
}

export function readsOf({ findings }: BoundQuery): PathRead[] {
  const places = new Map([...findings.reads].map((place) => [nameOf(place), place]));
  return [...places.values()].map(({ dataset, path, field }) => ({
    collection: dataset.name,
    path,
    types: field?.types ?? [],
  }));
}
