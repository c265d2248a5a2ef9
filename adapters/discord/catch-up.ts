import { type APIMessage, type Client, DiscordAPIError, Routes, SnowflakeUtil } from "discord.js";
import pLimit from "p-limit";
import type { Inbox } from "../../src/chat/port/platform.js";
import { persistently } from "./api.js";
import type { Directory } from "./directory.js";
import { messageFrom } from "./events.js";
import { snowflakeAt } from "./ids.js";

const WINDOW_MS = 60 * 60_000;
/** Of channels and threads, and again of DMs. */
const MAX_ROOMS = 200;
const MAX_MESSAGES = 1000;
const PAGE_SIZE = 100;
const ROOMS_AT_ONCE = 4;

/** Discord sends a new session nothing from before it, so this reads what was written lately. */
export async function catchUp(
  client: Client<true>,
  directory: Directory,
  inbox: Inbox,
  isListening: () => boolean,
  onFailure: (error: unknown) => void,
): Promise<void> {
  const since = Date.now() - WINDOW_MS;
  const read = async (room: string, guildId?: string): Promise<void> => {
    if (!isListening()) return;
    for (const written of await writtenSince(client, room, since)) {
      const message = await messageFrom({ ...written, guild_id: guildId }, client, directory);
      if (message && isListening()) await inbox.missed(message);
    }
  };
  const inTurn = pLimit(ROOMS_AT_ONCE);
  const readAll = (rooms: { id: string; guildId?: string }[]): Promise<unknown> =>
    inTurn.map(rooms, ({ id, guildId }) => read(id, guildId).catch(onFailure));
  await Promise.all([
    readAll(activeRooms(client, directory, since)),
    // Discord does not list a bot's DMs.
    inbox.directChannels(MAX_ROOMS).then((ids) => readAll(ids.map((id) => ({ id })))),
  ]);
}

function activeRooms(client: Client, directory: Directory, since: number): { id: string; guildId: string }[] {
  return [...client.channels.cache.values()]
    .flatMap((room) => {
      if (room.isDMBased() || !room.isTextBased() || !directory.allows(room.guildId)) return [];
      // Discord may leave a channel's last message out, and then only reading it tells.
      const latest = room.lastMessageId === undefined ? snowflakeAt(since) : (room.lastMessageId ?? room.id);
      return { id: room.id, guildId: room.guildId, at: SnowflakeUtil.timestampFrom(latest) };
    })
    .filter(({ at }) => at >= since)
    .sort((a, b) => b.at - a.at)
    .slice(0, MAX_ROOMS);
}

/** Oldest first. None of a room that Mango may not read. */
async function writtenSince(client: Client, room: string, since: number): Promise<APIMessage[]> {
  const newestFirst: APIMessage[] = [];
  for (let isFull = true; isFull && newestFirst.length < MAX_MESSAGES;) {
    const before = newestFirst.at(-1)?.id;
    const query = new URLSearchParams({ limit: String(PAGE_SIZE), ...(before && { before }) });
    const page = (await persistently(() => client.rest.get(Routes.channelMessages(room), { query })).catch(
      (error: unknown) => (error instanceof DiscordAPIError ? [] : Promise.reject(error)),
    )) as APIMessage[];
    const recent = page.filter(({ timestamp }) => Date.parse(timestamp) >= since);
    newestFirst.push(...recent);
    isFull = recent.length === PAGE_SIZE;
  }
  return newestFirst.reverse();
}
