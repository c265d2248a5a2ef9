/** How a schedule has fared so far. */
export interface Standing {
  /** Why it does not run. */
  paused?: string;
  failures: number;
  last?: { at: Date; outcome: string };
  /** A mark of the rows that a watch last reported; empty while it is clear. */
  seen: string;
}

/** What one run does to its schedule. It is stored with the turn, so that it survives a crash. */
export interface RunRecord {
  schedule: string;
  silent: boolean;
  changes: Partial<Standing>;
}
