import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import {
  type Answer,
  ChatServer,
  type Operation,
  type Seen,
  type SeenFile,
  type Where,
} from "../adapters/chat-server.js";
import { DiscordCommands } from "./discord-commands.js";
import { DiscordGateway, INTENTS } from "./discord-gateway.js";
import { renderDiscord } from "./discord-markdown.js";
import { messageEdit, newMessage, newThread, parsed, Refusal } from "./discord-requests.js";

type Json = Record<string, any>;

const fixedId = (n: number) => `1000000000000000${String(n).padStart(3, "0")}`;
const TOKEN = "loopback.discord.token";
const [MANGO, MANGO_ROLE, HOME, ELSEWHERE] = [1, 2, 3, 4].map(fixedId);
const CHANNELS = {
  public: fixedId(10),
  other: fixedId(11),
  private: fixedId(12),
  shared: fixedId(13),
  voice: fixedId(14),
  forum: fixedId(15),
};
const USERS = { ann: fixedId(20), bob: fixedId(21), outsider: fixedId(22), bot: fixedId(23) };
const NAMES = { [MANGO]: "mango", [USERS.ann]: "Ann", [USERS.bob]: "Bob" };
const TYPE = { text: 0, dm: 1, voice: 2, thread: 11, privateThread: 12, forum: 15 };
const VIEW_CHANNEL = "1024";
const EPOCH = 1_420_070_400_000;
const MAX_OPEN_THREADS = 1000;
const MAX_FILE_BYTES = 10 * 1024 * 1024;
const OPERATIONS: [RegExp, Operation][] = [
  [/^POST \/channels\/\d+\/messages$/, "post"],
  [/^PATCH \/channels\/\d+\/messages\//, "edit"],
  [/^GET \/channels\/\d+\/messages/, "history"],
  [/^GET \/(?:channels|guilds)\//, "lookup"],
  [/^GET \/gateway/, "connect"],
];

export function startDiscord(): Promise<DiscordServer> {
  return new DiscordServer().start();
}

/** Two servers with the bot in both, of which `env` allows one. Everyone but the outsider belongs to that one. */
export class DiscordServer extends ChatServer {
  readonly name = "discord";
  readonly channels = CHANNELS;
  readonly users = USERS;
  readonly mango = MANGO;
  readonly mangoRole = MANGO_ROLE;
  /** The app's settings in the developer portal, and what its role may do. */
  readonly app = {
    messageContent: true,
    interactionsUrl: null as string | null,
    permissions: 309_237_746_688n,
  };
  /** Makes opening a thread, or writing in one, fail for want of a permission. */
  readonly forbidden = { openThreads: false, writeInThreads: false };
  /** AutoMod refuses any message with this word. */
  blockedWord?: string;
  /** Each message, channel and thread as the API holds it. */
  readonly raw = new Map<string, Json>();
  readonly rooms = new Map<string, Json>();
  /** The recent posts whose nonce still counts. */
  readonly nonces = new Map<string, string>();
  readonly commands = new DiscordCommands();
  readonly gateway = new DiscordGateway({
    token: TOKEN,
    grantedIntents: () => (this.app.messageContent ? INTENTS.messageContent : 0),
    welcome: () => ({
      ready: {
        user: userOf(MANGO),
        application: { id: MANGO, flags: 0 },
        guilds: [HOME, ELSEWHERE].map((id) => ({ id, unavailable: true })),
        resume_gateway_url: this.url.replace("http", "ws"),
      },
      guilds: [HOME, ELSEWHERE].map((id) => this.#guild(id)),
    }),
    changed: () => this.emit("change"),
  });

  readonly #openThreads = new Set<string>();
  #clock = 0;
  #sequence = 0n;

  constructor() {
    super();
    for (const [name, id] of Object.entries(CHANNELS)) {
      const guild_id = name === "shared" ? ELSEWHERE : HOME;
      const permission_overwrites =
        name === "private" ? [{ id: HOME, type: 0, allow: "0", deny: VIEW_CHANNEL }] : [];
      this.rooms.set(id, { id, name, guild_id, type: TYPE[name] ?? TYPE.text, permission_overwrites });
    }
  }

  /** Add DISCORD_MESSAGE_CONTENT to hear messages that have no mention. */
  get env() {
    return { DISCORD_TOKEN: TOKEN, DISCORD_GUILD_IDS: HOME, DISCORD_API_URL: `${this.url}/api` };
  }

  get connections() {
    return this.gateway.sockets.length;
  }

  mention(text: string, where?: Where) {
    return this.say(`<@${MANGO}> ${text}`.trim(), where);
  }

  /** `text` is in Discord's own markup. `quoting` makes it a reply, with the ping on. */
  say(
    text: string,
    { user = USERS.ann, thread, channel = CHANNELS.public, quoting }: Where & { quoting?: Seen } = {},
    fields: Json = {},
  ) {
    const room = thread ? this.#threadOf(thread) : this.rooms.get(channel)!;
    const quoted = quoting && this.raw.get(quoting.id);
    const mentioned = [...text.matchAll(/<@!?(\d+)>/g)].map((match) => match[1]);
    // People are slower than a millisecond, and their messages are ordered by time.
    this.#clock = Math.max(this.#clock + 1, Date.now());
    const raw = {
      author: userOf(user),
      content: text,
      mentions: [...mentioned.map(userOf), ...(quoted ? [quoted.author] : [])],
      mention_roles: [...text.matchAll(/<@&(\d+)>/g)].map((match) => match[1]),
      mention_everyone: /@everyone|@here/.test(text),
      ...(quoted && { type: 19, referenced_message: quoted }),
      ...fields,
    };
    if (room.type !== TYPE.forum) return this.#store(room, raw, { text, pings: [], links: [] });
    const post = this.#openThread(room, this.#nextId(), "A post");
    return this.#store(post, { ...raw, id: post.id }, { text, pings: [], links: [] });
  }

  dm(text: string, { user = USERS.ann }: Where = {}) {
    const recipients = [userOf(user)];
    const known = [...this.rooms.values()].find((room) => room.recipients?.[0].id === user);
    const room = known ?? { id: this.#nextId(), type: TYPE.dm, recipients };
    this.rooms.set(room.id, room);
    return this.say(text, { user, channel: room.id });
  }

  /** Opens a private thread, and returns its id for `Where.channel`. */
  privateThread(channel = CHANNELS.public): string {
    return this.#openThread(this.rooms.get(channel)!, this.#nextId(), "Private", TYPE.privateThread).id;
  }

  archive(thread: string, archived = true) {
    const room = this.rooms.get(thread)!;
    room.thread_metadata = { ...room.thread_metadata, archived };
    this.#openThreads[archived ? "delete" : "add"](thread);
    this.gateway.dispatch("THREAD_UPDATE", INTENTS.guilds, () => room);
  }

  redeliver({ id }: Seen) {
    const raw = this.raw.get(id)!;
    const { guild_id, type: channel_type } = this.rooms.get(raw.channel_id)!;
    this.gateway.dispatch(
      "MESSAGE_CREATE",
      guild_id ? INTENTS.guildMessages : INTENTS.directMessages,
      (intents) => ({
        ...this.#readable(raw, (intents & INTENTS.messageContent) !== 0),
        guild_id,
        channel_type,
      }),
    );
  }

  react(message: Seen, vote: "up" | "down", { user = USERS.ann, remove = false, tone = 0 } = {}) {
    const { id: message_id, channel_id } = this.raw.get(message.id)!;
    const { guild_id } = this.rooms.get(channel_id)!;
    const name = (vote === "up" ? "👍" : "👎") + (tone ? String.fromCodePoint(0x1f3fa + tone) : "");
    const event = { user_id: user, channel_id, message_id, guild_id, emoji: { id: null, name } };
    const added = { message_author_id: message.user, member: guild_id && { user: userOf(user), roles: [] } };
    this.gateway.dispatch(
      remove ? "MESSAGE_REACTION_REMOVE" : "MESSAGE_REACTION_ADD",
      guild_id ? INTENTS.guildReactions : INTENTS.directReactions,
      () => (remove ? event : { ...event, ...added }),
    );
  }

  async command(text: string, where?: Where) {
    const { pages } = await this.#interact(text, false, where);
    await this.until(() => pages.length > 0);
    // Nothing marks the last page, and a short one can have a long successor.
    for (let seen = 0; seen < pages.length; await sleep(200)) seen = pages.length;
    return pages.join("\n");
  }

  /** What autocomplete offers after "/mango text". */
  async suggestions(text: string, where?: Where): Promise<string[]> {
    const use = await this.#interact(text, true, where);
    return this.until(() => use.choices);
  }

  protected accept(socket: WebSocket) {
    this.gateway.accept(socket);
  }

  protected operationOf(request: Request) {
    if (request.headers.get("content-type")?.startsWith("multipart/")) return "upload";
    return OPERATIONS.find(([pattern]) => pattern.test(routeOf(request)))?.[1];
  }

  protected failureAnswer(failure: string): Answer {
    if (failure === "refusal") return new Refusal(40004).answer;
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

  protected async serve(request: Request): Promise<Answer> {
    const { body, files } = await contentOf(request);
    try {
      const answer = this.#call(request, body, files);
      this.emit("change");
      return answer === undefined ? { status: 204 } : { body: answer };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.violation) this.violations.push(`${routeOf(request)}: ${error.violation}`);
      return error.answer;
    }
  }

  #call(request: Request, body: Json, files: SeenFile[]): object | undefined {
    const [method, area, first, second, third, ...rest] = routeOf(request).split(/ ?\//);
    if (area === "interactions") return this.commands.acknowledge(second, body);
    if (area === "webhooks") return this.commands.respond(second, body, method === "PATCH");
    if (request.headers.get("authorization") !== `Bot ${TOKEN}`) throw new Refusal(0);
    if (this.blockedWord && body.content?.includes(this.blockedWord)) throw new Refusal(200000);

    const route = [method, area, ...[first, second, third, ...rest].filter(Boolean)].join(" ");
    switch (route.replaceAll(/\d{17,}|(?<=members ).*/g, ":id")) {
      case "GET gateway bot": {
        const session_start_limit = { total: 1000, remaining: 1000, reset_after: 60_000, max_concurrency: 1 };
        return { url: this.url.replace("http", "ws"), shards: 1, session_start_limit };
      }
      case "GET applications @me": {
        const flags = this.app.messageContent ? 1 << 19 : 0;
        return { id: MANGO, name: "Mango", flags, interactions_endpoint_url: this.app.interactionsUrl };
      }
      case "GET users @me guilds":
        return [HOME, ELSEWHERE].map((id) => ({
          id,
          name: "Loopback",
          permissions: String(this.app.permissions),
        }));
      case "POST applications :id commands":
        return this.commands.register(body);
      case "GET guilds :id members :id":
        if (first !== HOME && first !== ELSEWHERE) throw new Refusal(10004);
        if ((third === USERS.outsider) === (first === HOME)) throw new Refusal(10007);
        return { user: userOf(third), roles: [] };
      case "GET channels :id":
        return this.#room(first);
      case "PATCH channels :id":
        this.archive(this.#room(first).id, body.archived);
        return this.#room(first);
      case "GET channels :id messages":
        return this.#history(this.#room(first), new URL(request.url).searchParams);
      case "POST channels :id messages":
        return this.#post(this.#room(first), body, files);
      case "GET channels :id messages :id":
        return this.#readable(this.raw.get(this.#message(first, third).id)!);
      case "PATCH channels :id messages :id":
        return this.#edit(this.#message(first, third), body);
      case "DELETE channels :id messages :id":
        this.deleteMessage(this.#message(first, third));
        return undefined;
      case "POST channels :id messages :id threads": {
        const { name } = parsed(newThread, body);
        this.#message(first, third);
        if (this.#room(first).type !== TYPE.text) throw new Refusal(50024);
        if (this.forbidden.openThreads) throw new Refusal(50013);
        if (this.rooms.has(third)) throw new Refusal(160004);
        return this.#openThread(this.#room(first), third, name);
      }
      default:
        throw new Refusal(50035, "unknown route");
    }
  }

  #post(room: Json, body: Json, files: SeenFile[]): Json {
    const { content, allowed_mentions, nonce, enforce_nonce, message_reference } = parsed(newMessage, body);
    if (room.type === TYPE.forum) throw new Refusal(50008);
    if (room.parent_id && this.forbidden.writeInThreads) throw new Refusal(50013);
    if (content.trim() === "" && files.length === 0) throw new Refusal(50006, "an empty message");
    if (files.length > 10) throw new Refusal(50035, "more than 10 files");
    if (files.some((file) => file.content.length > MAX_FILE_BYTES)) throw new Refusal(40005);
    const quoted = message_reference && this.byId.get(`${room.id}/${message_reference.message_id}`);
    if (message_reference?.fail_if_not_exists && !quoted) throw new Refusal(50035);
    const earlier = enforce_nonce && nonce && this.nonces.get(nonce);
    if (earlier && this.raw.has(earlier) && !this.byId.has(earlier)) throw new Refusal(10008);
    if (earlier) return this.raw.get(earlier) ?? {};
    if (room.thread_metadata?.archived) this.archive(room.id, false);

    // An upload is listed among the files, and not among the messages.
    if (content === "") {
      if (nonce) this.nonces.set(nonce, "upload");
      this.addFiles(quoted?.thread ?? room.id, files);
      return { id: this.#nextId(), channel_id: room.id };
    }
    const raw = { author: userOf(MANGO), content: content.trim(), ...(quoted && { type: 19 }) };
    const { id } = this.#store(room, raw, renderDiscord(content, allowed_mentions), quoted?.thread);
    if (nonce) this.nonces.set(nonce, id);
    return this.raw.get(id)!;
  }

  #edit(message: Seen, body: Json): Json {
    const { content, allowed_mentions } = parsed(messageEdit, body);
    const raw = this.raw.get(message.id)!;
    if (!message.fromMango) throw new Refusal(50005, "an edit to someone else's message");
    if (content.trim() === "") throw new Refusal(50006, "an empty edit");
    if (this.#room(raw.channel_id).thread_metadata?.archived) throw new Refusal(50083);
    this.show(message, renderDiscord(content, allowed_mentions));
    return Object.assign(raw, { content: content.trim() });
  }

  /** Newest first, with no nonces. A thread's first message only points at the one in its channel. */
  #history(room: Json, query: URLSearchParams): Json[] {
    const [before, after, limit] = [
      query.get("before"),
      query.get("after"),
      Number(query.get("limit") ?? 50),
    ];
    if (limit > 100) throw new Refusal(50035, "a limit over 100");
    const all = (room.parent_id ? this.messages({ thread: room.id }) : [...this.byId.values()])
      .map(({ id }) => this.#readable(this.raw.get(id)!))
      .map((raw) =>
        raw.id === room.id && raw.channel_id !== room.id
          ? { ...raw, channel_id: room.id, type: 21, content: "", referenced_message: raw }
          : raw,
      )
      .filter(
        ({ id, channel_id }) => channel_id === room.id && (!before || id < before) && (!after || id > after),
      );
    return (after ? all.slice(0, limit) : all.slice(-limit)).reverse();
  }

  #readable(raw: Json, withIntent = this.app.messageContent): Json {
    const ours = [raw.author, ...raw.mentions].some(({ id }) => id === MANGO);
    return withIntent || ours || !this.rooms.get(raw.channel_id)?.guild_id ? raw : { ...raw, content: "" };
  }

  /** `answering` is the thread of the message that this one answers in place. */
  #store(room: Json, fields: Json, rendered, answering?: string): Seen {
    if (room.thread_metadata?.archived) this.archive(room.id, false);
    const raw: Json = {
      id: this.#nextId(),
      type: 0,
      channel_id: room.id,
      mentions: [],
      mention_roles: [],
      ...fields,
    };
    raw.timestamp = new Date(this.#clock).toISOString();
    const id = `${room.id}/${raw.id}`;
    this.raw.set(id, raw);
    const message = this.add(
      {
        id,
        channel: room.parent_id ?? room.id,
        thread: room.type === TYPE.text ? (answering ?? raw.id) : room.id,
        topLevel: !room.parent_id,
        user: raw.author.id,
        fromMango: raw.author.id === MANGO,
      },
      rendered,
    );
    this.redeliver(message);
    return message;
  }

  async #interact(
    text: string,
    typing: boolean,
    { user = USERS.ann, channel = CHANNELS.public }: Where = {},
  ) {
    await this.until(() => this.commands.registered);
    const { use, data } = this.commands.begin(text, typing);
    const room = this.rooms.get(channel)!;
    const member = { user: userOf(user), roles: [], permissions: VIEW_CHANNEL };
    const id = this.#nextId();
    this.gateway.dispatch("INTERACTION_CREATE", 0, () => ({
      id,
      application_id: MANGO,
      type: typing ? 4 : 2,
      token: use.token,
      channel: room,
      ...(room.guild_id ? { guild_id: room.guild_id, member } : { user: member.user }),
      data,
      entitlements: [],
      authorizing_integration_owners: {},
    }));
    return use;
  }

  #threadOf({ thread, channel }: Seen): Json {
    return this.rooms.get(thread) ?? this.#openThread(this.rooms.get(channel)!, thread, "A thread");
  }

  #openThread({ id: parent_id, guild_id }: Json, id: string, name: string, type = TYPE.thread): Json {
    const [oldest] = this.#openThreads;
    if (this.#openThreads.size >= MAX_OPEN_THREADS) this.archive(oldest);
    const thread = {
      id,
      type,
      name,
      parent_id,
      guild_id,
      thread_metadata: { archived: false, locked: false },
    };
    this.rooms.set(id, thread);
    this.#openThreads.add(id);
    this.gateway.dispatch("THREAD_CREATE", INTENTS.guilds, () => thread);
    return thread;
  }

  #guild(id: string): Json {
    const rooms = [...this.rooms.values()].filter((room) => room.guild_id === id);
    return {
      id,
      name: "Loopback",
      owner_id: USERS.ann,
      channels: rooms.filter((room) => !room.parent_id),
      threads: rooms.filter((room) => this.#openThreads.has(room.id)),
      roles: [
        { id, name: "@everyone", permissions: VIEW_CHANNEL },
        { id: MANGO_ROLE, name: "Mango", permissions: String(this.app.permissions), tags: { bot_id: MANGO } },
      ],
      members: [{ user: userOf(MANGO), roles: [MANGO_ROLE] }],
    };
  }

  #room(id: string): Json {
    const room = this.rooms.get(id);
    if (!room) throw new Refusal(10003);
    if (this.lost.has(room.parent_id ?? id)) throw new Refusal(50001);
    return room;
  }

  #message(room: string, id: string): Seen {
    const message = this.byId.get(`${this.#room(room).id}/${id}`);
    if (!message) throw new Refusal(10008);
    return message;
  }

  #nextId(): string {
    this.#clock = Math.max(this.#clock, Date.now());
    return String((BigInt(this.#clock - EPOCH) << 22n) + this.#sequence++);
  }
}

function userOf(id: string): Json {
  return { id, username: NAMES[id] ?? id, global_name: null, bot: id === MANGO || id === USERS.bot };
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
