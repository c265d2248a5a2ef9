import type { Document } from "mongodb";

/** A command holds 16 MB, of which its other parts need a little. */
export const COMMAND_BYTES = 16 * 2 ** 20 - 2 ** 17;

/** Two collections with the same `database` can be joined by their server, which calls this one `collection`. */
export type Locate = (name: string) => { database: string; collection: string };

/** How a join reaches the databases. Collections go by the names that tools use. */
export interface Sides {
  locate: Locate;
  /** Sends a pipeline as it is, and keeps each value's exact type. Undefined if the rows are over `bytes`. */
  read(collection: string, pipeline: Document[], bytes: number): Promise<Document[] | undefined>;
  /** Whether it has so many documents that fetching some of them by key should be tried first. */
  isLarge(collection: string): Promise<boolean>;
  /** The top-level fields that the query uses of what it joins from the collection. Undefined if it may use any. */
  usedFields(collection: string): string[] | undefined;
  /** Deletes hidden fields from documents of the collection. */
  mask(collection: string, documents: Document[]): void;
  /** Whether the server could run this `$lookup` itself, but far more slowly than with its other side carried. */
  isSlowInPlace(options: Document): Promise<boolean>;
  isCollated: boolean;
  commandBytes: number;
}

/** A pipeline, ready to send, that gives the documents which reach some stage. */
export interface Upstream {
  collection: string;
  stages: Document[];
}
