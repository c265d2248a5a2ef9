import { type APIMessage, type Client, MessageType, Routes } from "discord.js";
import { MangoError } from "../../src/base/errors.js";
import type { Message, OtherMessage, SharedFile } from "../../src/chat/port/platform.js";
import { bodyWithin, DOWNLOAD_TIMEOUT_MS } from "../shared/download.js";
import { read } from "./content.js";
import type { Directory } from "./directory.js";
import { placeOf } from "./ids.js";

const PAGE_SIZE = 100;

/** Reads the messages around a question, and their files. */
export class History {
  constructor(
    private readonly client: Client,
    private readonly directory: Directory,
  ) {}

  /** The thread's first message, and its latest hundred. */
  async before({ id, channel, position }: Message): Promise<OtherMessage[]> {
    if (position !== "inside") return [];
    const [room, before] = placeOf(id);
    const query = new URLSearchParams({ before, limit: String(PAGE_SIZE) });
    const newestFirst = (await this.client.rest.get(Routes.channelMessages(room), { query })) as APIMessage[];
    const messages = newestFirst
      .toReversed()
      .flatMap((each) =>
        each.type === MessageType.ThreadStarterMessage ? (each.referenced_message ?? []) : each,
      );
    if (newestFirst.length === PAGE_SIZE && messages[0]?.id !== room) {
      // A thread has the id of the message that it was opened on, if it was opened on one.
      messages.unshift(...[await this.#message(channel.id, room).catch(() => [])].flat());
    }
    return messages.flatMap((each) => read(each, "thread", this.client, this.directory.guildOf(channel)));
  }

  /** A channel's public threads count as the channel. A private thread is read only from inside it. */
  async linked({ id, channel }: Message, link: string): Promise<OtherMessage | undefined> {
    const [room = "", target = ""] = link.split("/").slice(-2);
    if (room !== placeOf(id)[0] && room !== channel.id) {
      const other = (await this.directory.room(room)).channel;
      if (other.id !== channel.id || other.privateThread) return undefined;
    }
    return read(await this.#message(room, target), "link", this.client, this.directory.guildOf(channel))[0];
  }

  /** An attachment's address expires, and fetching its message again gives a new one. */
  async download({ name, location }: SharedFile, maxBytes: number): Promise<Buffer> {
    const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
    const first = await fetch(location?.url ?? "", { signal });
    if (first.ok) return bodyWithin(first, name, maxBytes);
    await first.body?.cancel();
    const { attachments } = await this.#message(...placeOf(location?.messageId ?? ""));
    const renewed = attachments.find(({ id }) => id === location?.id);
    if (!renewed) throw new MangoError(`${name} is no longer attached.`);
    return bodyWithin(await fetch(renewed.url, { signal }), name, maxBytes);
  }

  async #message(room: string, id: string): Promise<APIMessage> {
    return (await this.client.rest.get(Routes.channelMessage(room, id))) as APIMessage;
  }
}
