import { createHash } from "node:crypto";
import { BSON, type Document } from "mongodb";
import { SharedWork } from "../../base/work/shared-work.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { sendable } from "../driver/decoding.js";
import type { Caps } from "../driver/reader.js";
import { COMMAND_BYTES } from "../joins/sides.js";
import { rulesWithin } from "../restrict/restrictions.js";
import type { ReadyQuery } from "./ready-query.js";

/** A reader stands for one policy, so askers with different ones never meet. */
const crowds = new WeakMap<VisibleReader, SharedWork<unknown>>();

/** Askers whose query, defaults and row filters are bound to the same values share one reading, if `manner` is equal too. */
export async function shared<Result>(
  { query, pipeline, request, restrictions, disclosure }: ReadyQuery,
  caps: Caps,
  manner: Document,
  read: (caps: Caps) => Promise<Result>,
): Promise<Result> {
  const rules = [...disclosure.shown.keys()].flatMap((name) => [
    restrictions.rowsOf(name),
    restrictions.defaultsOf(name),
  ]);
  const filters = rulesWithin(await Promise.all(rules)).map(({ own }) => own.map(({ filter }) => filter));
  const { collation, ignore_defaults: lifted } = request;
  const sent = sendable({ query, pipeline, filters, collation, lifted, manner }) as Document;
  if (BSON.calculateObjectSize(sent) > COMMAND_BYTES) return read(caps);

  const crowd = crowds.get(restrictions.reader) ?? new SharedWork();
  crowds.set(restrictions.reader, crowd);
  const key = createHash("sha256").update(BSON.serialize(sent)).digest("hex");
  return (await crowd.run(key, caps.signal, (signal) => read({ ...caps, signal }))) as Result;
}
