/** A timestamp is unique only within its channel. Messages and threads are both named this way. */
export function idOf(channel: string, ts: string): string {
  return `${channel}:${ts}`;
}

export function placeOf(id: string): { channel: string; ts: string } {
  const [channel = "", ts = ""] = id.split(":");
  return { channel, ts };
}
