/** A message can only be reached through its channel or thread, so its id names both. */
export function idOf(channel: string, message: string): string {
  return `${channel}/${message}`;
}

export function placeOf(id: string): [channel: string, message: string] {
  const [channel = "", message = ""] = id.split("/");
  return [channel, message];
}
