import type { Document } from "mongodb";
import { Calendar } from "../../time/calendar.js";
import type { PermittedRows, Purpose, VisibleReader } from "../catalog/visible-reader.js";
import type { Caps } from "../driver/reader.js";
import { allOf } from "../language/stage-facts.js";
import { Filters } from "./filters.js";
import { type KeyLimits, TooManyKeysError } from "./key-list.js";
import { scopeOf } from "./near-side.js";
import { Restrictions } from "./restrictions.js";

/** The row filters for samples and probes. Reads that overlap share one, and none is kept: a row can change hands. */
export function permittedRows(timeZone: string, caps: Caps, limits: KeyLimits): PermittedRows {
  const pending = new WeakMap<VisibleReader, Map<string, Promise<Document>>>();
  const filterOf = async (name: string, reader: VisibleReader, purpose: Purpose): Promise<Document> => {
    const calendar = new Calendar(timeZone, new Date(), reader.visibility.definitions.calendar);
    const filters = new Filters(
      new Restrictions(reader, calendar),
      { reader: reader.whole, caps, limits },
      { mayBePartial: purpose === "sample" },
    );
    return allOf(undefined, await filters.rows(name, purpose === "sample" ? [] : scopeOf(purpose)));
  };
  return (name, reader, purpose) => {
    const own = pending.get(reader) ?? new Map<string, Promise<Document>>();
    const filter = own.get(name) ?? filterOf(name, reader, []).finally(() => own.delete(name));
    pending.set(reader, own.set(name, filter));
    const orElse = (next: Purpose | false) => (error: unknown) =>
      error instanceof TooManyKeysError && next ? filterOf(name, reader, next) : Promise.reject(error);
    // Where not all rows can be listed, those that the read is about often can. If not, some will do to find a few.
    const wantsFew = purpose === "sample" || purpose.find((stage) => !stage.$match)?.$limit !== undefined;
    return filter.catch(orElse(purpose !== "sample" && purpose)).catch(orElse(wantsFew && "sample"));
  };
}
