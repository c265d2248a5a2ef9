import type { Db } from "mongodb";
import type { ChartServices } from "../answering/files.js";
import type { CommandServices } from "../commands/services.js";
import type { Platform } from "../port/platform.js";
import type { Stops } from "../turns/stops.js";
import type { Threads } from "../turns/threads.js";
import type { Pool } from "./pool.js";

export interface ServingServices extends CommandServices, ChartServices {
  state: Db;
}

/** What turns on one platform are run with. */
export interface Desk {
  services: ServingServices;
  platform: Platform;
  threads: Threads;
  stops: Stops;
  /** Limits on how many turns are answered at once. Schedules have their own, so they never hold up a person. */
  pools: Record<"questions" | "background", Pool>;
  /** Aborts when the process gives up its turns to another. */
  signal: AbortSignal;
}
