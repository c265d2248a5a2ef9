import type { Db } from "mongodb";
import type { ChartServices } from "../answering/files.js";
import type { CommandServices } from "../commands/services.js";

export interface ServingServices extends CommandServices, ChartServices {
  state: Db;
}
