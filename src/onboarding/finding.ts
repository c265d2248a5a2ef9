import type { At } from "../definitions/schema.js";
import { DownError } from "../mongo/driver/failure.js";

/** Something that `mango check` reports. What is broken cannot run. The rest runs, but may mislead. */
export interface Finding {
  isBroken: boolean;
  subject: string;
  problem: string;
  /** Its place in the definitions file, if it has one. */
  at?: At;
}

export function warning(subject: string, problem: string, at?: At): Finding {
  return { isBroken: false, subject, problem, ...(at && { at }) };
}

export function broken(subject: string, problem: string, at?: At): Finding {
  return { ...warning(subject, problem, at), isBroken: true };
}

/** A database that is down fails its own checks, and the others go on. */
export async function unlessDown(subject: string, check: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    if (!(error instanceof DownError)) throw error;
    return [broken(subject, error.message)];
  }
}
