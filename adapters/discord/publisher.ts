import { createHash, randomBytes } from "node:crypto";
import {
  type APIChannel,
  type APIMessage,
  RateLimitError,
  type RawFile,
  type REST,
  RESTJSONErrorCodes as Code,
  type RESTPostAPIChannelMessageJSONBody as Body,
  Routes,
} from "discord.js";
import type { Posted, Thread, Upload } from "../../src/chat/port/platform.js";
import { type Attachment, type Reply, replyOf } from "../../src/chat/port/reply.js";
import { keepInStep } from "../shared/continuation.js";
import { outlastingLimits } from "../shared/rate-limits.js";
import { isRefusal } from "./api.js";
import type { Directory } from "./directory.js";
import { drawPages, type Page, quietly } from "./draw.js";
import { idOf, placeOf, snowflakeAt } from "./ids.js";
import type { Threads } from "./threads.js";

const MAX_FILES = 10;
const MAX_UPLOAD_BYTES = 10 * 1024 * 1024;
const BLANK_PAGE: Page = { content: "", components: [] };
const FILTERS = [
  [Code.MessageWasBlockedByAutomaticModeration, "This server's AutoMod blocked the answer."],
  [Code.MessageBlockedByHarmfulLinksFilter, "Discord's filter of harmful links blocked the answer."],
] as const;

/** Posts and edits replies. Discord drops a repeat of a recent nonce, so no retry posts twice. */
export class Publisher {
  constructor(
    private readonly rest: REST,
    private readonly threads: Threads,
    private readonly directory: Directory,
    private readonly stopped: AbortSignal,
  ) {}

  post(thread: Thread, reply: Reply, key: string): Promise<Posted> {
    return unlessBlocked(reply, (shown) => this.#post(thread, shown, key));
  }

  async tell(userId: string, reply: Reply, key: string): Promise<void> {
    const dm = (await this.rest.post(Routes.userChannels(), {
      body: { recipient_id: userId },
    })) as APIChannel;
    await this.post({ channel: dm.id, id: dm.id }, reply, key);
  }

  async edit(posted: Posted, reply: Reply): Promise<Posted> {
    const ids = [...posted.ids];
    if (reply.status === "working") await this.#showProgress(ids, reply);
    else await unlessBlocked(reply, (shown) => this.#write(ids, drawPages(shown, "turn")));
    return { thread: posted.thread, ids };
  }

  remove({ ids }: Posted): Promise<void> {
    return this.#write([...ids], []);
  }

  /** Looks at the hundred messages after the question, or at a channel's latest. It opens no thread. */
  async find(thread: Thread, key: string): Promise<Posted | undefined> {
    const query = new URLSearchParams({ limit: "100", ...(thread.anchor && { after: thread.anchor }) });
    const { channel, id = channel, anchor } = thread;
    // The thread of a question may never have been opened.
    for (const room of id === anchor ? [id, channel] : [id]) {
      const messages = (await this.rest
        .get(Routes.channelMessages(room), { query })
        .catch((error: unknown) => {
          if (room !== channel && isRefusal(error, Code.UnknownChannel)) return [];
          throw error;
        })) as APIMessage[];
      const found = messages.find(({ author, content }) => author.bot && content.endsWith(markOf(key)));
      if (found) return { thread: await this.#landing(thread, found), ids: [idOf(room, found.id)] };
    }
    return undefined;
  }

  async attach(thread: Thread, attachments: Attachment[]): Promise<void> {
    for (const batch of batches(attachments)) {
      const files = batch.map(({ name, content }) => ({ name, data: content }));
      const body = { allowed_mentions: quietly("").allowed_mentions, nonce: freshNonce() };
      await this.#send(thread, body, files);
    }
  }

  async uploadsSince(thread: Thread, at: number): Promise<Upload[]> {
    const query = new URLSearchParams({ limit: "100", after: snowflakeAt(at) });
    const route = Routes.channelMessages(await this.threads.roomOf(thread));
    const messages = (await this.rest.get(route, { query })) as APIMessage[];
    return messages.flatMap(({ author, attachments }) =>
      author.bot ? attachments.map(({ filename, size }) => ({ name: filename, size })) : [],
    );
  }

  async #post(thread: Thread, reply: Reply, key: string): Promise<Posted> {
    const [page = BLANK_PAGE, ...others] = drawPages(reply, "turn");
    const first = { ...page, content: page.content + markOf(key) };
    const message = await this.#send(thread, { ...bodyOf(first), nonce: key });
    const ids = [idOf(message.channel_id, message.id)];
    if (others.length > 0 || message.content !== first.content) await this.#write(ids, [first, ...others]);
    return { thread: await this.#landing(thread, message), ids };
  }

  async #showProgress([id = ""]: string[], reply: Reply): Promise<void> {
    const [page = BLANK_PAGE] = drawPages(reply, "turn");
    await this.#update(id, page).catch((error: unknown) => {
      if (!(error instanceof RateLimitError)) throw error;
    });
  }

  #write(ids: string[], pages: Page[]): Promise<void> {
    return keepInStep(ids, pages, {
      update: (id, page) => this.#updatePatiently(id, page),
      send: async (page, index) => {
        const [room, first] = placeOf(ids[0] ?? "");
        const create = (nonce: string): Promise<APIMessage> => this.#create(room, { ...bodyOf(page), nonce });
        // Discord refuses the nonce of a message that was just deleted.
        const message = await create(`${first}+${index}`).catch((error: unknown) => {
          if (isRefusal(error, Code.UnknownMessage)) return create(freshNonce());
          throw error;
        });
        const id = idOf(room, message.id);
        if (message.content !== page.content) await this.#updatePatiently(id, page);
        return id;
      },
      remove: async (id) => {
        await this.rest.delete(Routes.channelMessage(...placeOf(id)));
      },
      isDeleted: (error) => isRefusal(error, Code.UnknownMessage),
    });
  }

  async #send(thread: Thread, body: Body, files?: RawFile[]): Promise<APIMessage> {
    const { channel, anchor } = thread;
    const room = await this.threads.roomOf(thread);
    const quoting = (strictly: boolean): Body =>
      anchor ? { ...body, message_reference: { message_id: anchor, fail_if_not_exists: strictly } } : body;
    if (room === channel) return this.#create(channel, quoting(false), files);
    try {
      return await this.#create(room, body, files);
    } catch (error) {
      if (!anchor || !isRefusal(error, Code.UnknownChannel, Code.MissingAccess, Code.MissingPermissions)) {
        throw error;
      }
      // The strict quote fails unless the question is in the channel itself, so no answer leaves a private thread.
      return this.#create(channel, quoting(true), files).catch(() => Promise.reject(error));
    }
  }

  async #create(room: string, body: Body, files?: RawFile[]): Promise<APIMessage> {
    const request = { body: { ...body, enforce_nonce: true }, files };
    return (await this.rest.post(Routes.channelMessages(room), request)) as APIMessage;
  }

  #updatePatiently(id: string, page: Page): Promise<void> {
    return outlastingLimits(
      () => this.#update(id, page),
      (error) => error instanceof RateLimitError && Math.max(error.retryAfter, error.timeToReset),
      this.stopped,
    );
  }

  async #update(id: string, page: Page): Promise<void> {
    const [room, message] = placeOf(id);
    const patch = (): Promise<unknown> =>
      this.rest.patch(Routes.channelMessage(room, message), { body: bodyOf(page) });
    try {
      await patch();
    } catch (error) {
      if (!isRefusal(error, Code.InvalidActionOnArchivedThread)) throw error;
      await this.rest.patch(Routes.channel(room), { body: { archived: false } });
      await patch();
    }
  }

  /** Follow-ups to a top-level post come from the thread that someone opens on it, where there can be one. */
  async #landing(thread: Thread, { id }: APIMessage): Promise<Posted["thread"]> {
    if (thread.id !== undefined) return { ...thread, id: thread.id };
    const { shape } = await this.directory.room(thread.channel);
    return { channel: thread.channel, id: shape === "channel" ? id : thread.channel, anchor: id };
  }
}

export function bodyOf({ content, components }: Page): Body {
  return { ...quietly(content), components };
}

/** Trying again cannot get an answer past a filter, so the asker is told instead. */
async function unlessBlocked<T>(reply: Reply, write: (reply: Reply) => Promise<T>): Promise<T> {
  try {
    return await write(reply);
  } catch (error) {
    const [, text] = FILTERS.find(([code]) => isRefusal(error, code)) ?? [];
    if (!text) throw error;
    return write(replyOf({ status: "failed", text }));
  }
}

/** Discord does not keep a nonce, so a post ends in its key's hash, written in invisible characters. */
function markOf(key: string): string {
  const hash = createHash("sha256").update(key).digest().readUInt32BE();
  return hash.toString(2).padStart(32, "0").replaceAll("0", "\u200B").replaceAll("1", "\u200C");
}

function freshNonce(): string {
  return randomBytes(12).toString("hex");
}

/** A file that is too large goes last and alone, so that its refusal costs no other. */
function batches(files: Attachment[]): Attachment[][] {
  const bytes = (batch: Attachment[]): number => batch.reduce((sum, { content }) => sum + content.length, 0);
  const oversize = (file: Attachment): number => Number(file.content.length > MAX_UPLOAD_BYTES);
  const result: Attachment[][] = [];
  for (const file of files.toSorted((a, b) => oversize(a) - oversize(b))) {
    const batch = result.at(-1);
    if (batch && batch.length < MAX_FILES && bytes([...batch, file]) <= MAX_UPLOAD_BYTES) batch.push(file);
    else result.push([file]);
  }
  return result;
}
