import type { Document } from "mongodb";
import type { Caps, Find, Rows } from "../driver/reader.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Dataset } from "./dataset.js";

/** A pipeline as the server of a collection gets it. */
export interface DatabaseRead {
  collection: string;
  pipeline: Document[];
}

/** What the parts of a `VisibleReader` may ask of it. The class describes each method. */
export interface Collections {
  readonly visibility: Visibility;
  readonly whole: Collections;
  readonly probeCaps: Caps;
  readonly down: string[];
  isDown(name: string): boolean;
  names(): Promise<string[]>;
  typeOf(name: string): Promise<string | undefined>;
  viewOf(name: string): Promise<DatabaseRead | undefined>;
  locate(name: string): Promise<{ database: string; collection: string }>;
  dataset(name: string, options?: { fresh?: boolean }): Promise<Dataset>;
  outline(name: string): Promise<Dataset | undefined>;
  survey(names: string[]): Promise<void>;
  glance(names: string[]): Promise<void>;
  sampled(names: string[]): Promise<Dataset[]>;
  findPaths(name: string, paths: string[], caps?: Caps): Promise<Map<string, boolean | undefined>>;
  probe(name: string, find: Find, caps?: Caps): Promise<Document[] | undefined>;
  aggregate(name: string, pipeline: Document[], caps: Caps): Promise<Rows>;
  count(name: string, caps: Caps): Promise<number>;
  indexes(name: string, caps: Caps): Promise<Document[]>;
  explain(name: string, pipeline: Document[], variables: Document | undefined, caps: Caps): Promise<Document>;
}
