/** What an asker may not see. */
export interface Hide {
  /** Globs over collection names. */
  collections?: string[];
  /** Globs over `collection.path`. */
  fields?: string[];
  /** Whether credential-like fields are hidden. They are unless this is false. */
  secrets?: boolean;
}

/** The parts of memory that an asker reads, and the one that they write to. */
export interface Scope {
  read: string[];
  write: string;
}

/** The turn that a tool is called in. The same object goes to every call of that turn. */
export interface TurnContext {
  id: string;
  /** The asking channel's whole policy. It replaces the `hide` that the tools were built with. */
  hide: Hide;
  scope: Scope;
  /** The moment that relative dates are resolved against. */
  now: Date;
  /** The exact URLs that may be fetched: those that people typed, and those that a search returned. */
  urls: Set<string>;
}

export interface ToolContext {
  /** Aborts when the turn ends or the tool's time is up. */
  signal: AbortSignal;
  /** Absent when a program calls the tool directly. */
  turn?: TurnContext;
}
