import type { Answer, Api, Operation, Seen, SeenFile } from "../adapters/chat-server.js";
import { ELSEWHERE, HOME, type Json, MANGO, TOKEN, TYPE, userOf, USERS } from "./discord-ids.js";
import { renderDiscord } from "./discord-markdown.js";
import { buttonsIn, messageEdit, newMessage, newThread, parsed, Refusal } from "./discord-requests.js";
import type { DiscordServer } from "./discord.js";

const MAX_FILE_BYTES = 10 * 1024 * 1024;
const OPERATIONS: [RegExp, Operation][] = [
  [/^POST \/channels\/\d+\/messages$/, "post"],
  [/^PATCH \/channels\/\d+\/messages\//, "edit"],
  [/^GET \/channels\/\d+\/messages/, "history"],
  [/^GET \/(?:channels|guilds)\//, "lookup"],
  [/^GET \/gateway/, "connect"],
];

/** Discord's REST API over the channels and messages of a `DiscordServer`. */
export class DiscordApi implements Api {
  constructor(private readonly server: DiscordServer) {}

  operationOf(request: Request) {
    if (request.headers.get("content-type")?.startsWith("multipart/")) return "upload";
    return OPERATIONS.find(([pattern]) => pattern.test(routeOf(request)))?.[1];
  }

  failureAnswer(failure): Answer {
    if (failure !== "rate_limit") return new Refusal(failure.code ?? 40004).answer;
    return {
      status: 429,
      headers: {
        "retry-after": "1",
        "x-ratelimit-limit": "5",
        "x-ratelimit-remaining": "0",
        "x-ratelimit-reset-after": "1",
      },
      body: { message: "You are being rate limited.", retry_after: 1, global: false },
    };
  }

  async serve(request: Request): Promise<Answer> {
    const [, area, upload] = new URL(request.url).pathname.split("/");
    if (area === "files") {
      const isExpired = this.server.expiredUploads && !request.url.endsWith("?renewed");
      return isExpired ? { status: 404 } : { body: this.server.uploads.get(upload) };
    }
    const { body, files } = await contentOf(request);
    try {
      const answer = this.#call(request, body, files);
      this.server.emit("change");
      return answer === undefined ? { status: 204 } : { body: answer };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.violation) this.server.violations.push(`${routeOf(request)}: ${error.violation}`);
      return error.answer;
    }
  }

  #call(request: Request, body: Json, files: SeenFile[]): object | undefined {
    const [method, area, first, second, third, ...rest] = routeOf(request).split(/ ?\//);
    if (area === "interactions") return this.server.commands.acknowledge(second, body);
    if (area === "webhooks") return this.server.commands.respond(second, body, method === "PATCH");
    if (request.headers.get("authorization") !== `Bot ${TOKEN}`) throw new Refusal(0);
    if (this.server.blockedWord && body.content?.includes(this.server.blockedWord)) throw new Refusal(200000);

    const route = [method, area, ...[first, second, third, ...rest].filter(Boolean)].join(" ");
    switch (route.replaceAll(/\d{17,}|(?<=members ).*/g, ":id")) {
      case "GET gateway bot": {
        const session_start_limit = { total: 1000, remaining: 1000, reset_after: 60_000, max_concurrency: 1 };
        return { url: this.server.url.replace("http", "ws"), shards: 1, session_start_limit };
      }
      case "GET applications @me": {
        const flags = this.server.app.messageContent ? 1 << 19 : 0;
        return {
          id: MANGO,
          name: "Mango",
          flags,
          interactions_endpoint_url: this.server.app.interactionsUrl,
        };
      }
      case "GET users @me guilds":
        return [HOME, ELSEWHERE].map((id) => ({
          id,
          name: "Loopback",
          permissions: String(this.server.app.permissions),
        }));
      case "POST users @me channels":
        return this.server.dmRoom(body.recipient_id);
      case "POST applications :id commands":
        return this.server.commands.register(body);
      case "GET guilds :id members :id":
        if (first !== HOME && first !== ELSEWHERE) throw new Refusal(10004);
        if ((third === USERS.outsider) === (first === HOME)) throw new Refusal(10007);
        if (this.server.deactivated.has(third)) throw new Refusal(10007);
        return {
          user: userOf(third),
          roles: [...this.server.groups].flatMap(([id, users]) => (users.includes(third) ? id : [])),
        };
      case "GET channels :id":
        return this.#room(first);
      case "PATCH channels :id":
        this.server.archive(this.#room(first).id, body.archived);
        return this.#room(first);
      case "GET channels :id messages":
        return this.#history(this.#room(first), new URL(request.url).searchParams);
      case "POST channels :id messages":
        return this.#post(this.#room(first), body, files);
      case "GET channels :id messages :id": {
        const raw = this.server.readable(this.server.raw.get(this.#message(first, third).id)!);
        return {
          ...raw,
          attachments: raw.attachments?.map((each) => ({ ...each, url: `${each.url}?renewed` })),
        };
      }
      case "PATCH channels :id messages :id":
        return this.#edit(this.#message(first, third), body);
      case "DELETE channels :id messages :id":
        this.server.deleteMessage(this.#message(first, third));
        return undefined;
      case "POST channels :id messages :id threads": {
        const { name } = parsed(newThread, body);
        this.#message(first, third);
        if (this.#room(first).type !== TYPE.text) throw new Refusal(50024);
        if (this.server.forbidden.openThreads) throw new Refusal(50013);
        if (this.server.rooms.has(third)) throw new Refusal(160004);
        return this.server.openThread(this.#room(first), third, name);
      }
      default:
        throw new Refusal(50035, "unknown route");
    }
  }

  #post(room: Json, body: Json, files: SeenFile[]): Json {
    const { content, components, allowed_mentions, nonce, enforce_nonce, message_reference } = parsed(
      newMessage,
      body,
    );
    if (room.type === TYPE.forum) throw new Refusal(50008);
    if (room.parent_id && this.server.forbidden.writeInThreads) throw new Refusal(50013);
    if (content.trim() === "" && files.length === 0) throw new Refusal(50006, "an empty message");
    if (files.length > 10) throw new Refusal(50035, "more than 10 files");
    if (files.some((file) => file.content.length > MAX_FILE_BYTES)) throw new Refusal(40005);
    const quoted = message_reference && this.server.byId.get(`${room.id}/${message_reference.message_id}`);
    if (message_reference?.fail_if_not_exists && !quoted) throw new Refusal(50035);
    const earlier = enforce_nonce && nonce && this.server.nonces.get(nonce);
    if (earlier && this.server.raw.has(earlier) && !this.server.byId.has(earlier)) throw new Refusal(10008);
    if (earlier) return this.server.raw.get(earlier) ?? {};
    if (room.thread_metadata?.archived) this.server.archive(room.id, false);

    // An upload is listed among the files, and not among the messages.
    if (content === "") {
      const id = this.server.nextId();
      if (nonce) this.server.nonces.set(nonce, "upload");
      this.server.addFiles(quoted?.thread ?? room.id, files, id);
      return { id, channel_id: room.id };
    }
    const raw = { author: userOf(MANGO), content: content.trim(), ...(quoted && { type: 19 }) };
    const rendered = { ...renderDiscord(content, allowed_mentions), buttons: buttonsIn(components) };
    const { id } = this.server.store(room, { ...raw, components }, rendered, quoted?.thread);
    if (nonce) this.server.nonces.set(nonce, id);
    return this.server.raw.get(id)!;
  }

  #edit(message: Seen, body: Json): Json {
    const raw = this.server.raw.get(message.id)!;
    const { content, allowed_mentions, components = raw.components } = parsed(messageEdit, body);
    if (!message.fromMango) throw new Refusal(50005, "an edit to someone else's message");
    if (content.trim() === "") throw new Refusal(50006, "an empty edit");
    if (this.#room(raw.channel_id).thread_metadata?.archived) throw new Refusal(50083);
    this.server.show(message, {
      ...renderDiscord(content, allowed_mentions),
      buttons: buttonsIn(components),
    });
    return Object.assign(raw, { content: content.trim(), components });
  }

  /** Newest first, with no nonces. A thread's first message only points at the one in its channel. */
  #history(room: Json, query: URLSearchParams): Json[] {
    const [before, after, limit] = [
      query.get("before"),
      query.get("after"),
      Number(query.get("limit") ?? 50),
    ];
    if (limit > 100) throw new Refusal(50035, "a limit over 100");
    const uploads = this.server.files(room.id).map(({ name, content, messageId: id }) => ({
      id,
      channel_id: room.id,
      author: userOf(MANGO),
      content: "",
      attachments: [{ filename: name, size: content.length }],
    }));
    const all = (room.parent_id ? this.server.messages({ thread: room.id }) : [...this.server.byId.values()])
      .map(({ id }) => this.server.readable(this.server.raw.get(id)!))
      .map((raw) =>
        raw.id === room.id && raw.channel_id !== room.id
          ? { ...raw, channel_id: room.id, type: 21, content: "", referenced_message: raw }
          : raw,
      )
      .concat(uploads)
      .sort((a, b) => a.id.localeCompare(b.id))
      .filter(
        ({ id, channel_id }) => channel_id === room.id && (!before || id < before) && (!after || id > after),
      );
    return (after ? all.slice(0, limit) : all.slice(-limit)).reverse();
  }

  #room(id: string): Json {
    const room = this.server.rooms.get(id);
    if (!room) throw new Refusal(10003);
    if (this.server.lost.has(room.parent_id ?? id)) throw new Refusal(50001);
    return room;
  }

  #message(room: string, id: string): Seen {
    const message = this.server.byId.get(`${this.#room(room).id}/${id}`);
    if (!message) throw new Refusal(10008);
    return message;
  }
}

function routeOf(request: Request): string {
  return `${request.method} ${decodeURIComponent(new URL(request.url).pathname).replace("/api/v10", "")}`;
}

async function contentOf(request: Request): Promise<{ body: Json; files: SeenFile[] }> {
  if (!request.headers.get("content-type")?.startsWith("multipart/")) {
    return { body: request.body ? ((await request.json()) as Json) : {}, files: [] };
  }
  const form = await request.formData();
  const files: SeenFile[] = [];
  for (const part of form.values()) {
    if (typeof part !== "string")
      files.push({ name: part.name, content: Buffer.from(await part.arrayBuffer()) });
  }
  return { body: JSON.parse(form.get("payload_json") as string), files };
}
