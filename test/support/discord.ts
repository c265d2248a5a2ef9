import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { type Button, ChatServer, type Seen, type Where } from "../adapters/chat-server.js";
import { DiscordApi } from "./discord-api.js";
import { DiscordCommands } from "./discord-commands.js";
import { DiscordGateway, INTENTS } from "./discord-gateway.js";
import {
  CHANNELS,
  ELSEWHERE,
  HOME,
  type Json,
  MANGO,
  MANGO_ROLE,
  TOKEN,
  TYPE,
  userOf,
  USERS,
} from "./discord-ids.js";

const VIEW_CHANNEL = "1024";
const EPOCH = 1_420_070_400_000;
const MAX_OPEN_THREADS = 1000;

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
  /** Makes the addresses that came with messages stop working. */
  expiredUploads = false;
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

  protected readonly api = new DiscordApi(this);
  readonly #openThreads = new Set<string>();
  #clock = 0;
  #sequence = 0n;

  constructor() {
    super();
    for (const [name, id] of Object.entries(CHANNELS)) {
      const guild_id = name === "shared" ? ELSEWHERE : HOME;
      const permission_overwrites =
        name === "private" ? [{ id: HOME, type: 0, allow: "0", deny: VIEW_CHANNEL }] : [];
      this.rooms.set(id, {
        id,
        name,
        guild_id,
        type: TYPE[name] ?? TYPE.text,
        permission_overwrites,
        last_message_id: null,
      });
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
    { user = USERS.ann, thread, files, channel = CHANNELS.public, quoting }: Where & { quoting?: Seen } = {},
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
      attachments: this.upload(files).map(({ id, name, url }) => ({ id, filename: name, url })),
      ...(quoted && { type: 19, referenced_message: quoted }),
      ...fields,
    };
    if (room.type !== TYPE.forum) return this.store(room, raw, { text, pings: [], links: [] });
    const post = this.openThread(room, this.nextId(), "A post");
    return this.store(post, { ...raw, id: post.id }, { text, pings: [], links: [] });
  }

  dm(text: string, { user = USERS.ann, files }: Where = {}) {
    return this.say(text, { user, files, channel: this.dmRoom(user).id });
  }

  directMessages(user: string) {
    return this.posts(this.dmRoom(user).id);
  }

  dmRoom(user: string): Json {
    const recipients = [userOf(user)];
    const known = [...this.rooms.values()].find((room) => room.recipients?.[0].id === user);
    const room = known ?? { id: this.nextId(), type: TYPE.dm, recipients };
    this.rooms.set(room.id, room);
    return room;
  }

  /** Opens a private thread, and returns its id for `Where.channel`. */
  privateThread(channel = CHANNELS.public): string {
    return this.openThread(this.rooms.get(channel)!, this.nextId(), "Private", TYPE.privateThread).id;
  }

  archive(thread: string, archived = true) {
    const room = this.rooms.get(thread)!;
    room.thread_metadata = { ...room.thread_metadata, archived };
    this.#openThreads[archived ? "delete" : "add"](thread);
    this.gateway.dispatch("THREAD_UPDATE", INTENTS.guilds, () => room);
  }

  edit(message: Seen, text: string, { mention = true } = {}) {
    Object.assign(this.raw.get(message.id)!, {
      content: mention ? `<@${MANGO}> ${text}` : text,
      mentions: mention ? [userOf(MANGO)] : [],
      edited_timestamp: new Date().toISOString(),
    });
    this.#announce("MESSAGE_UPDATE", message);
  }

  retract(message: Seen) {
    this.deleteMessage(message);
    this.#announce("MESSAGE_DELETE", message);
  }

  linkTo({ id }: Seen) {
    return `https://discord.com/channels/${HOME}/${id}`;
  }

  redeliver(message: Seen) {
    this.#announce("MESSAGE_CREATE", message);
  }

  #announce(event: string, { id }: Seen) {
    const raw = this.raw.get(id)!;
    const { guild_id, type: channel_type } = this.rooms.get(raw.channel_id)!;
    this.gateway.dispatch(event, guild_id ? INTENTS.guildMessages : INTENTS.directMessages, (intents) => ({
      ...this.readable(raw, (intents & INTENTS.messageContent) !== 0),
      guild_id,
      channel_type,
    }));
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

  readable(raw: Json, withIntent = this.app.messageContent): Json {
    const ours = [raw.author, ...raw.mentions].some(({ id }) => id === MANGO);
    return withIntent || ours || !this.rooms.get(raw.channel_id)?.guild_id
      ? raw
      : { ...raw, content: "", attachments: [], embeds: [] };
  }

  /** `answering` is the thread of the message that this one answers in place. */
  store(room: Json, fields: Json, rendered, answering?: string): Seen {
    if (room.thread_metadata?.archived) this.archive(room.id, false);
    const raw: Json = {
      id: this.nextId(),
      type: 0,
      channel_id: room.id,
      mentions: [],
      mention_roles: [],
      attachments: [],
      ...fields,
    };
    raw.timestamp = new Date(this.#clock).toISOString();
    room.last_message_id = raw.id;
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
    const { use, data } = this.commands.begin(text, typing, this.privateResponse(user, channel));
    this.#interaction(channel, user, { type: typing ? 4 : 2, token: use.token, data })();
    return use;
  }

  protected press({ value }: Button, user: string, channel: string, message?: Seen) {
    const raw = message && this.raw.get(message.id);
    const use = this.commands.open(this.privateResponse(user, channel));
    const { token, pages } = use;
    const data = { component_type: 2, custom_id: value };
    // The SDK builds a message from every click, even one under a private response.
    const under = raw ?? { id: this.nextId(), channel_id: channel, author: userOf(MANGO), content: "" };
    const redeliver = this.#interaction(under.channel_id, user, { type: 3, token, data, message: under });
    redeliver();
    return { shown: pages, redeliver, isAcknowledged: () => use.acknowledged };
  }

  /** Returns what delivers it. */
  #interaction(channel: string, user: string, fields: Json) {
    const room = this.rooms.get(channel)!;
    const member = { user: userOf(user), roles: [], permissions: VIEW_CHANNEL };
    const event = {
      id: this.nextId(),
      application_id: MANGO,
      channel: room,
      ...(room.guild_id ? { guild_id: room.guild_id, member } : { user: member.user }),
      entitlements: [],
      authorizing_integration_owners: {},
      ...fields,
    };
    return () => this.gateway.dispatch("INTERACTION_CREATE", 0, () => event);
  }

  #threadOf({ thread, channel }: Seen): Json {
    return this.rooms.get(thread) ?? this.openThread(this.rooms.get(channel)!, thread, "A thread");
  }

  openThread({ id: parent_id, guild_id }: Json, id: string, name: string, type = TYPE.thread): Json {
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

  nextId(): string {
    this.#clock = Math.max(this.#clock, Date.now());
    return String((BigInt(this.#clock - EPOCH) << 22n) + this.#sequence++);
  }
}
