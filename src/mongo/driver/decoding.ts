import { BSON, type Document } from "mongodb";
import { isDocument } from "../../base/documents.js";

/** Fixed here, so that the options of the caller's client cannot change what a value is read as. */
export const DECODING = {
  bsonRegExp: true,
  promoteLongs: true,
  promoteValues: true,
  promoteBuffers: false,
  useBigInt64: false,
};
/** A byte that is not UTF-8 becomes U+FFFD, so that one bad string does not fail a whole result. */
const LENIENT = { ...DECODING, validation: { utf8: false } };
/** Each number keeps its stored type. */
const EXACT = { ...LENIENT, promoteValues: false, promoteLongs: false };

const REF = Buffer.from("$ref\0");
const STAND_IN = "$\u0001ef";

export function decodeRows(rows: Uint8Array[], isExact = false): Document[] {
  const options = isExact ? EXACT : LENIENT;
  const [first, last] = [rows[0], rows.at(-1)];
  if (!first || !last) return [];
  // The rows of one reply lie side by side, so a single search rules out a `$ref` in all of them.
  const span = last.byteOffset + last.length - first.byteOffset;
  const isOneReply = rows.every(
    (row, at) => row.buffer === first.buffer && row.byteOffset >= (rows[at - 1]?.byteOffset ?? 0),
  );
  const hasNoRef = isOneReply && !Buffer.from(first.buffer, first.byteOffset, span).includes(REF);
  return rows.map((row) => (hasNoRef ? BSON.deserialize(row, options) : decodeRow(row, options)));
}

/**
 * The driver turns `{$ref, $id}` into a `DBRef`, which splits a name such as `fs.files` in two, and which masks
 * would have to know about. So the key is renamed while the driver decodes, and the document stays plain.
 */
function decodeRow(raw: Uint8Array, options: BSON.DeserializeOptions): Document {
  const bytes = Buffer.from(raw.buffer, raw.byteOffset, raw.length);
  if (!bytes.includes(REF)) return BSON.deserialize(bytes, options);
  const copy = Buffer.from(bytes);
  renameRefs(copy, 0);
  return withRefs(BSON.deserialize(copy, options)) as Document;
}

function renameRefs(bytes: Buffer, start: number): void {
  for (const [type, nameOffset, , offset] of BSON.onDemand.parseToElements(bytes, start)) {
    if (REF.equals(bytes.subarray(nameOffset, nameOffset + REF.length))) bytes.write(STAND_IN, nameOffset);
    if (type === BSON.BSONType.object || type === BSON.BSONType.array) renameRefs(bytes, offset);
  }
}

function withRefs(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withRefs);
  if (!isDocument(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key === STAND_IN ? "$ref" : key, withRefs(item)]),
  );
}

/** For a value of a raw reply, in which each document is still bytes. */
export function decodeValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(decodeValue);
  return value instanceof Uint8Array ? decodeRow(value, LENIENT) : value;
}

/** A stored value in a form that can be sent back. The driver refuses a plain object with a `_bsontype` key. */
export function sendable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sendable);
  if (!isDocument(value)) return value;
  return new Map(Object.entries(value).map(([key, item]) => [key, sendable(item)]));
}
