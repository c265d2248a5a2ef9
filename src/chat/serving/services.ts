import type { Db } from "mongodb";
import type { LiveDefinitions } from "../../definitions/live/live-definitions.js";
import type { CommandServices } from "../commands/services.js";
import type { Platform } from "../port/platform.js";
import type { Stops } from "../turns/stops.js";
import type { Threads } from "../turns/threads.js";
import type { Pool } from "./jobs/pool.js";

export interface ServingServices extends CommandServices {
  state: Db;
  /** These services hold one version of the definitions. Work begins with `live.current`, and keeps it. */
  live: LiveDefinitions<ServingServices>;
}

/** What turns on one platform are run with. */
export interface Desk {
  /** The current ones. A copy of the desk keeps them. */
  readonly services: ServingServices;
  platform: Platform;
  threads: Threads;
  stops: Stops;
  /** Limits on how many turns are answered at once. Schedules have their own, so they never hold up a person. */
  pools: Record<"questions" | "background", Pool>;
  /** Aborts when the process gives up its turns to another. */
  signal: AbortSignal;
}
