import { Decimal128, type Document, ObjectId } from "mongodb";

export const DAY = 86_400_000;

/** A collection's place here is part of its ids, so a new one goes last. */
const COLLECTIONS = [
  "products",
  "customers",
  "orders",
  "payments",
  "reviews",
  "targets",
  "subscriptions",
  "expenses",
  "rates",
] as const;
export type CollectionName = (typeof COLLECTIONS)[number];

export interface Row extends Document {
  _id: ObjectId;
}

/** Like the driver's own ids, these begin with the time and so sort by it. */
export function idOf(collection: CollectionName, time: number, serial: number): ObjectId {
  const bytes = Buffer.alloc(12);
  bytes.writeUInt32BE(Math.floor(time / 1000));
  bytes.writeUInt32BE(0x5a3c_9e00 + COLLECTIONS.indexOf(collection), 4);
  bytes.writeUInt32BE(serial, 8);
  return new ObjectId(bytes);
}

export function serialOf({ _id }: Row): number {
  return Buffer.from(_id.id).readUInt32BE(8);
}

export function money(cents: number): Decimal128 {
  return Decimal128.fromString((cents / 100).toFixed(2));
}
