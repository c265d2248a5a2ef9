import type { Document } from "mongodb";
import { Calendar } from "../../time/calendar.js";
import type { PermittedRows, VisibleReader } from "../catalog/visible-reader.js";
import type { Caps } from "../driver/reader.js";
import { allOf } from "../language/stage-facts.js";
import { Filters } from "./filters.js";
import { Restrictions } from "./restrictions.js";

/** The row filters for samples and probes. Reads that overlap share one, and none is kept: a row can change hands. */
export function permittedRows(timeZone: string, caps: Caps): PermittedRows {
  const pending = new WeakMap<VisibleReader, Map<string, Promise<Document>>>();
  const filterOf = async (name: string, reader: VisibleReader): Promise<Document> => {
    const calendar = new Calendar(timeZone, new Date(), reader.visibility.definitions.calendar);
    const filters = new Filters(new Restrictions(reader, calendar), (collection, pipeline, rowCaps) =>
      reader.whole.aggregate(collection, pipeline, { ...caps, ...rowCaps }),
    );
    return allOf(undefined, await filters.rows(name));
  };
  return (name, reader) => {
    const own = pending.get(reader) ?? new Map<string, Promise<Document>>();
    const filter = own.get(name) ?? filterOf(name, reader).finally(() => own.delete(name));
    pending.set(reader, own.set(name, filter));
    return filter;
  };
}
