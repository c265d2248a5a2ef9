import { SnowflakeUtil } from "discord.js";

/** A message can only be reached through its channel or thread, so its id names both. */
export function idOf(channel: string, message: string): string {
  return `${channel}/${message}`;
}

export function placeOf(id: string): [channel: string, message: string] {
  const [channel = "", message = ""] = id.split("/");
  return [channel, message];
}

/** The lowest id that anything made at this time can have. */
export function snowflakeAt(at: number): string {
  return String(SnowflakeUtil.generate({ timestamp: at, increment: 0n, workerId: 0n, processId: 0n }));
}
