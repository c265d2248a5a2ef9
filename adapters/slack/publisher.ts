import { WebAPIRateLimitedError, type WebClient } from "@slack/web-api";
import type { Logger } from "pino";
import type { Posted, Thread } from "../../src/chat/port/platform.js";
import type { Reply } from "../../src/chat/port/reply.js";
import { keepInStep } from "../shared/continuation.js";
import { peopleIn } from "../shared/layout.js";
import { patiently, refusalOf } from "./api.js";
import type { Directory } from "./directory.js";
import { drawReply, type Page, STYLES } from "./draw.js";
import { idOf, placeOf } from "./ids.js";

const MARK = "mango_reply";
/** Slack also answers `internal_error` to blocks that it cannot draw. */
const BLOCKS_REFUSED =
  /^(?:invalid_blocks|invalid_attachments|msg_blocks_too_long|msg_too_long|block_mismatch|internal_error)/;

/** Posts and edits replies. Each message carries a key in its metadata, by which it can be found again. */
export class Publisher {
  #limitedUntil = 0;

  constructor(
    private readonly client: WebClient,
    private readonly directory: Directory,
    private readonly logger: Logger,
    private readonly stopped: AbortSignal,
  ) {}

  async post(thread: Thread, reply: Reply, key: string): Promise<Posted> {
    const ids: string[] = [];
    await this.#draw(reply, async (pages, refusal) => {
      // After this error, Slack may have posted the message all the same.
      const isInDoubt = refusal === "internal_error" && ids.length === 0;
      const left = isInDoubt && (await this.#marked(thread, key).catch(() => undefined));
      if (left) ids.push(left);
      await this.#write(thread, ids, pages, key);
    });
    return postedAt(thread, ids);
  }

  async edit(posted: Posted, reply: Reply): Promise<Posted> {
    if (reply.status === "working") {
      await this.#showProgress(posted, reply);
      return posted;
    }
    const ids = [...posted.ids];
    await this.#draw(reply, (pages) => this.#write(posted.thread, ids, pages, ""));
    return { thread: posted.thread, ids };
  }

  remove({ thread, ids }: Posted): Promise<void> {
    return this.#write(thread, [...ids], [], "");
  }

  async find(thread: Thread, key: string): Promise<Posted | undefined> {
    const id = await this.#marked(thread, key);
    return id === undefined ? undefined : postedAt(thread, [id]);
  }

  /** All threads share one rate limit on edits. Once it is hit, progress is dropped to leave room for answers. */
  async #showProgress({ ids: [id] }: Posted, reply: Reply): Promise<void> {
    if (id === undefined || Date.now() < this.#limitedUntil) return;
    try {
      await this.#draw(reply, async ([page]) => page && this.#update(id, page));
    } catch (error) {
      if (!(error instanceof WebAPIRateLimitedError)) throw error;
    }
  }

  /** `write` is called again with simpler pages, and the refusal, for as long as Slack refuses them. */
  async #draw(reply: Reply, write: (pages: Page[], refusal?: string) => Promise<void>): Promise<void> {
    const names = await this.directory.names(peopleIn(reply));
    let cause: string | undefined;
    for (const style of STYLES) {
      try {
        return await write(drawReply(reply, { purpose: "turn", style, names }), cause);
      } catch (error) {
        cause = refusalOf(error);
        if (style === STYLES.at(-1) || !BLOCKS_REFUSED.test(cause ?? "")) throw error;
        this.logger.warn({ cause, style }, "Slack refused the blocks; sending simpler ones");
      }
    }
  }

  #write(thread: Thread, ids: string[], pages: Page[], key: string): Promise<void> {
    const update = (id: string, page: Page): Promise<void> =>
      patiently(() => this.#update(id, page), this.stopped);
    return keepInStep(ids, pages, {
      update,
      send: async (page, index) => {
        if (index === 0) return this.#send(thread, page, key);
        // An attempt that crashed may have left this continuation without recording it.
        const [home, pageKey] = [postedAt(thread, ids).thread, `${ids[0]}+${index}`];
        const left = await this.#marked(home, pageKey).catch(() => undefined);
        if (left === undefined) return this.#send(home, page, pageKey);
        await update(left, page);
        return left;
      },
      remove: async (id) => {
        await patiently(() => this.client.chat.delete(placeOf(id)), this.stopped);
      },
      isDeleted: (error) => refusalOf(error) === "message_not_found",
    });
  }

  async #send(thread: Thread, page: Page, key: string): Promise<string> {
    const { ts = "", channel = thread.channel } = await patiently(
      () =>
        this.client.chat.postMessage({
          channel: thread.channel,
          thread_ts: thread.id && placeOf(thread.id).ts,
          ...page,
          metadata: { event_type: MARK, event_payload: { key } },
          parse: "none",
          unfurl_links: false,
          unfurl_media: false,
        }),
      this.stopped,
    );
    // A post to a person's id lands in their DM, which has an id of its own.
    return idOf(channel, ts);
  }

  async #update(id: string, page: Page): Promise<void> {
    try {
      await this.client.chat.update({ ...placeOf(id), ...page, parse: "none" });
    } catch (error) {
      if (error instanceof WebAPIRateLimitedError)
        this.#limitedUntil = Date.now() + (error.retryAfter + 1) * 1000;
      throw error;
    }
  }

  /** Looks through the whole of a thread, or the latest page of a channel. */
  async #marked({ channel, id }: Thread, key: string): Promise<string | undefined> {
    const { conversations } = this.client;
    let cursor: string | undefined;
    do {
      const query = { channel, cursor, limit: 200, include_all_metadata: true };
      const { messages = [], response_metadata } = await patiently(
        async () =>
          id ? conversations.replies({ ...query, ts: placeOf(id).ts }) : conversations.history(query),
        this.stopped,
      );
      for (const { ts, metadata } of messages) {
        const payload: { key?: unknown } = metadata?.event_payload ?? {};
        if (ts && metadata?.event_type === MARK && payload.key === key) return idOf(channel, ts);
      }
      cursor = id && response_metadata?.next_cursor;
    } while (cursor);
    return undefined;
  }
}

/** A top-level post is the root of its own thread. */
function postedAt(thread: Thread, ids: string[]): Posted {
  const id = thread.id ?? ids[0] ?? "";
  return { thread: { channel: placeOf(id).channel, id }, ids };
}
