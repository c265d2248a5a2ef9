import {
  type APIMessage,
  DiscordAPIError,
  type REST,
  RESTJSONErrorCodes as Code,
  Routes,
  ThreadAutoArchiveDuration,
} from "discord.js";
import type { Logger } from "pino";
import { clip } from "../../src/base/text.js";
import type { Message, Thread } from "../../src/chat/port/platform.js";
import { oneLine } from "../shared/parts.js";
import { Recent } from "../shared/recent.js";
import { isRefusal } from "./api.js";
import { idOf, placeOf } from "./ids.js";

const REMEMBERED_MS = 600_000;
const MAX_NAME_LENGTH = 100;

/** Opens a thread on a question when the first reply is due. Any number of replicas may try. */
export class Threads {
  readonly #titles = new Recent(REMEMBERED_MS, async (id) => {
    const { content } = (await this.rest.get(Routes.channelMessage(...placeOf(id)))) as APIMessage;
    return content
      .replaceAll(/<[@#][^<>]*>|[*`\\]/g, "")
      .trim()
      .split("\n", 1)
      .join("");
  });
  readonly #rooms = new Recent(REMEMBERED_MS, (id) => this.#open(id));

  constructor(
    private readonly rest: REST,
    private readonly logger: Logger,
  ) {}

  /** Saves asking Discord for the question again, to name its thread. */
  expect({ id, position, text }: Message): void {
    if (position === "opens") void this.#titles.set(id, Promise.resolve(text.slice(0, 2 * MAX_NAME_LENGTH)));
  }

  /** The channel or thread to write in. */
  async roomOf({ channel, id, anchor }: Thread): Promise<string> {
    if (id === undefined) return channel;
    return id === anchor ? this.#rooms.get(idOf(channel, id)) : id;
  }

  async #open(id: string): Promise<string> {
    const [channel, message] = placeOf(id);
    const title = await this.#titles.get(id).catch(() => "");
    const body = {
      name: clip(oneLine(title), MAX_NAME_LENGTH) || "Mango",
      auto_archive_duration: ThreadAutoArchiveDuration.OneDay,
    };
    try {
      await this.rest.post(Routes.threads(channel, message), { body });
    } catch (error) {
      if (isRefusal(error, Code.ThreadAlreadyCreatedForMessage)) return message;
      if (!(error instanceof DiscordAPIError) || error.code === Code.UnknownMessage) throw error;
      this.logger.warn({ channel, cause: error.message }, "Could not open a thread; answering in place");
      return channel;
    }
    return message;
  }
}
