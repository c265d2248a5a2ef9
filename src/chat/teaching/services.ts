import type { Memory } from "../../memory/memory.js";
import type { Access } from "../access/access.js";
import type { Turns } from "../turns/turns.js";

export interface TeachingServices {
  memory: Memory;
  turns: Turns;
  access: Access;
}
