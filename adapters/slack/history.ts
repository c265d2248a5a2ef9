import type { WebClient } from "@slack/web-api";
import type { z } from "zod";
import type { Message, OtherMessage, Thread, Upload } from "../../src/chat/port/platform.js";
import { appText, filesOf, forwardsOf, isWritten, slackMessage, targetOf } from "./content.js";
import type { Directory, Identity } from "./directory.js";
import { idOf, placeOf } from "./ids.js";
import { mentionedUsers, undoMarkup } from "./markup.js";

type SlackMessage = z.output<typeof slackMessage>;

/** Reads the messages around a question. */
export class History {
  constructor(
    private readonly client: WebClient,
    private readonly directory: Directory,
    private readonly self: Identity,
  ) {}

  async before({ id, thread, position }: Message): Promise<OtherMessage[]> {
    if (position !== "inside") return [];
    const { channel, ts: root } = placeOf(thread.id);
    const latest = placeOf(id).ts;
    const messages = await this.#thread(channel, root, latest);
    const others = messages.filter(({ ts, user }) => ts < latest && user !== this.self.userId);
    return this.#read(channel, others, "thread");
  }

  async linked(message: Message, link: string): Promise<OtherMessage | undefined> {
    const { channel, ts, root } = targetOf(link);
    if (channel !== message.channel.id) return undefined;
    // One of Mango's own replies may show what the channel's policy now hides.
    const found = (await this.#thread(channel, root, ts)).filter(
      (each) => each.ts === ts && each.user !== this.self.userId,
    );
    return (await this.#read(channel, found, "link"))[0];
  }

  async uploadsSince({ channel, id }: Thread, at: number): Promise<Upload[]> {
    const { conversations } = this.client;
    const query = { channel, oldest: (at / 1000).toFixed(6), limit: 200 };
    const { messages = [] } = await (id
      ? conversations.replies({ ...query, ts: placeOf(id).ts })
      : conversations.history(query));
    return messages.flatMap(({ user, files = [] }): Upload[] => (user === this.self.userId ? files : []));
  }

  async #thread(channel: string, ts: string, latest: string): Promise<SlackMessage[]> {
    // Every page starts with the thread's first message again.
    const byTime = new Map<string, SlackMessage>();
    let cursor: string | undefined;
    do {
      const query = { channel, ts, latest, inclusive: true, limit: 1000, cursor };
      const { messages = [], response_metadata } = await this.client.conversations.replies(query);
      for (const each of messages.flatMap((raw) => slackMessage.safeParse(raw).data ?? []))
        byTime.set(each.ts, each);
      cursor = response_metadata?.next_cursor;
    } while (cursor);
    return [...byTime.values()];
  }

  async #read(channel: string, messages: SlackMessage[], via: OtherMessage["via"]): Promise<OtherMessage[]> {
    const { userId: mango } = this.self;
    // Only so many names are looked up, and those of the first and the newest messages matter most.
    const named = [...messages.slice(0, 1), ...messages.toReversed()].flatMap(({ user, text }) => [
      ...(user ? [user] : []),
      ...mentionedUsers(text),
    ]);
    const names = await this.directory.names(named.filter((id) => id !== mango));
    return messages.flatMap((each): OtherMessage[] => {
      const name = names.get(each.user ?? "");
      const common = { id: idOf(channel, each.ts), via, files: filesOf(each) };
      if (isWritten(each)) {
        const text = undoMarkup(each.text, mango, names);
        return [
          { ...common, author: name ?? "Someone", userId: each.user, text },
          ...forwardsOf(each, mango),
        ];
      }
      if (!each.bot_id) return [];
      const author = each.username ?? each.bot_profile?.name ?? name ?? "An app";
      return [{ ...common, author, isApp: true, text: undoMarkup(appText(each), mango, names) }];
    });
  }
}
