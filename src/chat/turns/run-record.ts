/** One group of a watch's result, as its last run saw it. A result with no breakdown is one group. */
export interface WatchedFigure {
  /** A hash of the values that tell its row apart. */
  key: string;
  label: string;
  value: number | null;
  isCrossed: boolean;
  /** How many runs in a row it has been back within its threshold, though only just. */
  runsBack?: number;
  /** A day or a month leaves a moving window without having fallen to 0. */
  isPeriod?: boolean;
}

/** What a watch remembers between runs. */
export interface Seen {
  /** A hash of the whole result; empty while it is clear. */
  seen: string;
  /** A hash of each row's id or group key. */
  rowKeys?: string[];
  /** How many rows matched, those past the row limit included. */
  rowTotal?: number;
  /** The groups that a threshold needs to know again, and the identity of the policy that they were read under. */
  readings?: WatchedFigure[];
  readUnder?: string;
  /** For each metric of a watch for unusual values, the last period that it judged. */
  judged?: { metric: string; period: string; isUnusual: boolean }[];
  /** The unfinished period that its last run read, by the name that it has once it is over. */
  openPeriod?: { name: string; end: Date } | null;
  /** The `surveyOf` the data when it was set up. */
  survey?: string;
  /** The marks of the doubts that the channel has been told of, and of those that were then ruled harmless. */
  unsure?: string[];
  accepted?: string[];
}

/** How a schedule has fared so far. */
export interface Standing extends Seen {
  /** Why it does not run. */
  paused?: string;
  /** Failures in a row that were the question's own. */
  failures: number;
  /** Tries in a row that an outage spoiled, and whether the owner has heard of it. */
  outages?: number;
  isOutageTold?: boolean;
  last?: { at: Date; outcome: string };
}

/** What one run does to its schedule. It is stored with the turn, so that it survives a crash. */
export interface RunRecord {
  schedule: string;
  /** The schedule's revision when the run began. The changes apply to that one only. */
  revision?: number;
  silent: boolean;
  changes: Partial<Standing>;
  /** When to try again, if that is before its next time. */
  retryAt?: Date;
}
