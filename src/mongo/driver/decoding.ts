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

const ARRAY_START = 6;
const REF = Buffer.from("$ref\0");
const STAND_IN = "$\u0001ef";

/** Decodes the rows as the items of one array, which is quicker than a call for each. */
export function decodeRows(rows: Uint8Array[], isExact = false): Document[] {
  const bytes = wrapperFor(rows.reduce((size, { length }) => size + 2 + length, 5));
  // The decoder numbers an array's items itself.
  let at = ARRAY_START + 4;
  for (const row of rows) {
    bytes[at] = BSON.BSONType.object;
    bytes.set(row, at + 2);
    at += 2 + row.length;
  }
  return decodeWrapped(bytes, isExact);
}

/** Decodes rows that are a BSON array already. */
export function decodeArray(array: Uint8Array): Document[] {
  const bytes = wrapperFor(array.length);
  bytes.set(array, ARRAY_START);
  return decodeWrapped(bytes, false);
}

/** A document whose one field is an array of this size, with no name. Each is its size, its items and a zero. */
function wrapperFor(size: number): Buffer {
  const bytes = Buffer.alloc(ARRAY_START + size + 1);
  bytes.writeInt32LE(bytes.length);
  bytes[4] = BSON.BSONType.array;
  bytes.writeInt32LE(size, ARRAY_START);
  return bytes;
}

function decodeWrapped(bytes: Buffer, isExact: boolean): Document[] {
  // The driver turns `{$ref, $id}` into a `DBRef`, which splits a name such as `fs.files` in two, and which masks
  // would have to know about. So the key is renamed while the driver decodes, and the document stays plain.
  const hasRefs = bytes.includes(REF);
  if (hasRefs) renameRefs(bytes, 0);
  const decoded: unknown = BSON.deserialize(bytes, isExact ? EXACT : LENIENT)[""];
  return (hasRefs ? withRefs(decoded) : decoded) as Document[];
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
  return value instanceof Uint8Array ? decodeRows([value])[0] : value;
}

/** A stored value in a form that can be sent back. The driver refuses a plain object with a `_bsontype` key. */
export function sendable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sendable);
  if (!isDocument(value)) return value;
  return new Map(Object.entries(value).map(([key, item]) => [key, sendable(item)]));
}
