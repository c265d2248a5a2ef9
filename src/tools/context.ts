import type { Attributes } from "../base/attributes.js";
import { hashOf } from "../base/hash.js";
import type { AttachedList } from "./attached-list.js";

/** What an asker may not see. */
export interface Hide {
  /** Globs over collection names. */
  collections?: string[];
  /** Globs over `collection.path`. */
  fields?: string[];
  /** Whether credential-like fields are hidden. They are unless this is false. */
  secrets?: boolean;
  /** Only the documents that match each `filter` are seen, in the collections that its glob names. */
  rows?: RowFilter[];
  /** The asker's attributes, for `$me` in queries and segments. They hide nothing, so `identityOf` leaves them out. */
  me?: Attributes;
}

export interface RowFilter {
  collections: string;
  filter: Record<string, unknown>;
  /** Entries with the same name here are one set of `rows`. Each set must let a document through. */
  set?: string;
  /** The attributes that `filter` reads with `$me`. With them, people who have other rows have another identity. */
  me?: Attributes;
}

/** A key that is equal for two policies which hide the same data. What is kept under one key may be shown only under it. */
export function identityOf({ collections = [], fields = [], secrets = true, rows = [] }: Hide): string {
  return hashOf([collections.toSorted(), fields.toSorted(), secrets, ...rows], 12);
}

/** The parts of memory that an asker reads, and the one that they write to. */
export interface Scope {
  read: string[];
  write: string;
  /** The asker's `userKey`, where others who read the same parts may have other rows. */
  person?: string;
}

/** The turn that a tool is called in. The same object goes to every call of that turn. */
export interface TurnContext {
  id: string;
  /** The asking channel's whole policy. It replaces the `hide` that the tools were built with. */
  hide: Hide;
  scope: Scope;
  /** Who asks, so that waiting queries take turns fairly. It never reaches the model. */
  asker?: string | undefined;
  /** Whether the asker could set up a schedule here. */
  canSchedule?: boolean | undefined;
  /** Set for a replay or a watch, whose results no model looks over. */
  isUnattended?: boolean | undefined;
  /** The moment that relative dates are resolved against. */
  now: Date;
  /** The exact URLs that may be fetched: those that people typed, and those that a search returned. */
  urls: Set<string>;
  /** The lists that came with the question, which `$column` reads. */
  lists?: AttachedList[];
}

export interface ToolContext {
  /** Aborts when the turn ends or the tool's time is up. */
  signal: AbortSignal;
  /** Absent when a program calls the tool directly. */
  turn?: TurnContext;
}
