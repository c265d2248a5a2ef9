import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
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
import { renderSlack } from "./slack-blocks.js";
import { SlackDelivery } from "./slack-delivery.js";

const TOKENS = { bot: "xoxb-loopback", app: "xapp-loopback", signing: "loopback-signing-secret" };
const MANGO = "UMANGO";
const TEAM = "THOME";
const NAMES = { UANN: "Ann", UBOB: "Bob", UOUTSIDER: "Olga", UOTHERBOT: "Deploybot" };
const FAMILIES = { channel: "channels", group: "groups", im: "im", mpim: "mpim" };
const OPERATIONS: Record<string, Operation> = {
  "chat.postMessage": "post",
  "chat.update": "edit",
  "files.getUploadURLExternal": "upload",
  "conversations.info": "lookup",
  "users.info": "lookup",
  "conversations.replies": "history",
  "conversations.history": "history",
  "apps.connections.open": "connect",
};
const SCOPES = { chat: "chat:write", files: "files:write", users: "users:read" };
const manifest = readFileSync(new URL("../../manifest.yml", import.meta.url), "utf8");

function listed(key: string): Set<string> {
  const items = new RegExp(`${key}:\\n((?: +- .+\\n)+)`).exec(manifest)?.[1] ?? "";
  return new Set(items.match(/(?<=- ).+/g));
}

class Refusal extends Error {}

export function startSlack(): Promise<SlackServer> {
  return new SlackServer().start();
}

/** A workspace with manifest.yml installed: it grants only those scopes and sends only those events. */
export class SlackServer extends ChatServer {
  readonly name = "slack";
  readonly channels = {
    public: "CPUBLIC",
    other: "COTHER",
    private: "CPRIVATE",
    shared: "CSHARED",
    group: "GGROUPDM",
  };
  readonly users = { ann: "UANN", bob: "UBOB", outsider: "UOUTSIDER", bot: "UOTHERBOT" };
  readonly mango = MANGO;
  readonly scopes = listed("bot");
  readonly delivery = new SlackDelivery();
  /** Refuses every message that has blocks. */
  refuseBlocks = false;
  /** Each message as the API holds it. */
  readonly raw = new Map<string, Record<string, any>>();

  readonly #events = listed("bot_events");
  readonly #uploads = new Map<string, SeenFile>();
  readonly #responses = new Map<string, string[]>();
  #clock = 0;

  get env() {
    return { SLACK_BOT_TOKEN: TOKENS.bot, SLACK_APP_TOKEN: TOKENS.app, SLACK_API_URL: `${this.url}/api/` };
  }

  /** Sends events as signed requests to a loopback port from now on, and returns the settings for that. */
  useHttp(port: number) {
    this.delivery.http = { url: `http://127.0.0.1:${port}/slack/events`, secret: TOKENS.signing };
    const { SLACK_BOT_TOKEN, SLACK_API_URL } = this.env;
    return { SLACK_BOT_TOKEN, SLACK_API_URL, SLACK_SIGNING_SECRET: TOKENS.signing, PORT: String(port) };
  }

  get connections() {
    return this.delivery.sockets.length;
  }

  override async stop() {
    this.delivery.stop();
    await super.stop();
  }

  mention(text: string, where?: Where) {
    return this.write(`<@${MANGO}> ${escape(text)}`.trim(), where);
  }

  say(text: string, where?: Where) {
    return this.write(escape(text).replaceAll(/@(everyone|here|channel)\b/g, "<!$1>"), where);
  }

  dm(text: string, { user = this.users.ann, thread }: Where = {}) {
    return this.say(text, { user, thread, channel: `D${user}` });
  }

  /** Writes a message in Slack's own markup, with any further fields of its event. */
  write(
    text: string,
    { user = this.users.ann, thread, channel = thread?.channel ?? this.channels.public }: Where = {},
    fields = {},
  ) {
    const team = user === this.users.outsider ? "TELSEWHERE" : TEAM;
    const raw = { user, text, team, ...(user === this.users.bot && { bot_id: "BOTHER" }), ...fields };
    const message = this.#store(channel, thread?.thread.split(":")[1], raw, { text, pings: [], links: [] });
    this.redeliver(message);
    return message;
  }

  redeliver({ id, channel }: Seen) {
    const event = { ...this.raw.get(id), channel } as Record<string, any>;
    const type = this.#typeOf(channel);
    if (type !== "im" && event.text.includes(`<@${MANGO}>`))
      this.#emit("app_mention", channel, { ...event, type: "app_mention" });
    this.#emit(`message.${FAMILIES[type]}`, channel, { ...event, type: "message", channel_type: type });
  }

  react(message: Seen, vote: "up" | "down", { user = this.users.ann, remove = false, tone = 0 } = {}) {
    const type = remove ? "reaction_removed" : "reaction_added";
    const reaction = (vote === "up" ? "+1" : "-1") + (tone ? `::skin-tone-${tone + 1}` : "");
    const item = { type: "message", channel: message.channel, ts: message.id.split(":")[1] };
    this.#emit(type, message.channel, { type, user, reaction, item, item_user: message.user });
  }

  async command(text: string, { user = this.users.ann, channel = this.channels.public }: Where = {}) {
    const [id, pages] = [randomUUID(), [] as string[]];
    this.#responses.set(id, pages);
    this.delivery.send("slash_commands", {
      command: "/mango",
      text: escape(text),
      user_id: user,
      channel_id: channel,
      team_id: TEAM,
      response_url: `${this.url}/respond/${id}`,
    });
    await this.until(() => pages.length > 0);
    // Nothing marks the last page, so only one long enough to have a successor is waited on.
    for (let seen = 0; seen < pages.length && pages.join("").length > 1000; await sleep(200))
      seen = pages.length;
    return pages.join("\n");
  }

  protected accept(socket: WebSocket) {
    this.delivery.add(socket);
    socket.on("close", () => this.emit("change"));
    this.emit("change");
  }

  protected operationOf(request: Request) {
    return OPERATIONS[request.url.split("/").at(-1) ?? ""];
  }

  protected failureAnswer(failure: string): Answer {
    if (failure === "refusal") return { body: { ok: false, error: "access_denied" } };
    return { status: 429, headers: { "retry-after": "1" }, body: { ok: false, error: "ratelimited" } };
  }

  protected async serve(request: Request): Promise<Answer> {
    const [, area, name] = new URL(request.url).pathname.split("/");
    try {
      if (area === "respond") return this.#respond(name, await request.json());
      const form = request.body ? await request.formData() : new FormData();
      if (area === "upload") {
        this.#uploads.get(name)!.content = Buffer.from(await (form.get("body") as File).arrayBuffer());
        return {};
      }
      const token = name === "apps.connections.open" ? TOKENS.app : TOKENS.bot;
      if (request.headers.get("authorization") !== `Bearer ${token}`) throw new Refusal("invalid_auth");
      const body = { ok: true, ...this.#call(name, Object.fromEntries(form) as Record<string, string>) };
      return { body, headers: { "x-oauth-scopes": [...this.scopes].join(",") } };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { status: area === "respond" ? 400 : 200, body: { ok: false, error: error.message } };
    }
  }

  #call(method: string, args: Record<string, string>): object {
    const channel = args.channel ?? args.channel_id;
    if (channel !== undefined && !this.#exists(channel)) throw new Refusal("channel_not_found");
    const [group, verb] = method.split(".");
    const scope =
      group === "conversations"
        ? `${FAMILIES[this.#typeOf(channel)]}:${verb === "info" ? "read" : "history"}`
        : SCOPES[group];
    if (scope && !this.scopes.has(scope)) throw new Refusal("missing_scope");

    switch (method) {
      case "auth.test":
        return { user_id: MANGO, bot_id: "BMANGO", team_id: TEAM, user: "mango", team: "Loopback" };
      case "apps.connections.open":
        return { url: this.url.replace("http", "ws") };
      case "users.info": {
        const team_id = args.user === this.users.outsider ? "TELSEWHERE" : TEAM;
        return {
          user: {
            id: args.user,
            team_id,
            is_bot: args.user === this.users.bot,
            real_name: NAMES[args.user] ?? args.user,
          },
        };
      }
      case "conversations.info": {
        const type = this.#typeOf(channel);
        if (type === "im") return { channel: { id: channel, is_im: true } };
        const is_ext_shared = channel === this.channels.shared;
        return {
          channel: {
            id: channel,
            is_member: true,
            is_private: type !== "channel",
            is_mpim: type === "mpim",
            is_ext_shared,
          },
        };
      }
      case "conversations.replies":
        if (!this.byId.has(`${channel}:${args.ts}`)) throw new Refusal("thread_not_found");
        return this.#page(this.messages({ thread: `${channel}:${args.ts}` }), args);
      case "conversations.history":
        return this.#page(
          [...this.byId.values()].filter((each) => each.channel === channel && each.topLevel).reverse(),
          args,
        );
      case "chat.postMessage": {
        const content = { text: args.text, blocks: JSON.parse(args.blocks ?? "[]") };
        const raw = {
          user: MANGO,
          bot_id: "BMANGO",
          ...content,
          metadata: JSON.parse(args.metadata ?? "null"),
        };
        const message = this.#store(channel, args.thread_ts, raw, this.#render(content));
        this.redeliver(message);
        return { channel, ts: message.id.split(":")[1] };
      }
      case "chat.update": {
        const message = this.#ownMessage(channel, args.ts);
        const raw = this.raw.get(message.id)!;
        const content = { text: args.text, blocks: JSON.parse(args.blocks ?? "[]") };
        this.show(message, this.#render(content));
        const event = {
          type: "message",
          subtype: "message_changed",
          channel,
          ts: this.#tick(),
          message: Object.assign(raw, content),
        };
        this.#emit(`message.${FAMILIES[this.#typeOf(channel)]}`, channel, event);
        return { channel, ts: args.ts };
      }
      case "chat.delete":
        this.deleteMessage(this.#ownMessage(channel, args.ts));
        return {};
      case "files.getUploadURLExternal": {
        const file_id = randomUUID();
        this.#uploads.set(file_id, { name: args.filename, content: Buffer.alloc(0) });
        return { file_id, upload_url: `${this.url}/upload/${file_id}` };
      }
      case "files.completeUploadExternal": {
        const files = JSON.parse(args.files);
        this.addFiles(
          args.thread_ts ? `${channel}:${args.thread_ts}` : channel,
          files.map(({ id }) => this.#uploads.get(id)),
        );
        return { files };
      }
      default:
        this.violations.push(`unknown_method: ${method}`);
        throw new Refusal("unknown_method");
    }
  }

  #respond(id: string, body: any): Answer {
    const pages = this.#responses.get(id)!;
    if (body.response_type === "in_channel") this.violations.push("a command was answered in public");
    if (pages.length === 5) {
      this.violations.push("used_url: a sixth response");
      throw new Refusal("used_url");
    }
    pages.push(this.#render(body).text);
    this.emit("change");
    return {};
  }

  #render(content: { text?: string; blocks?: unknown[] }) {
    if (this.refuseBlocks && content.blocks?.length) throw new Refusal("invalid_blocks");
    const rendered = renderSlack(content);
    if (!("error" in rendered)) return rendered;
    this.violations.push(`${rendered.error}: ${rendered.why}`);
    throw new Refusal(rendered.error);
  }

  #page(messages: Seen[], args: Record<string, string>) {
    const all = messages
      .map(({ id }) => this.raw.get(id)!)
      .filter(({ ts }) => !args.latest || ts < args.latest)
      .map((raw) => (args.include_all_metadata === "true" ? raw : { ...raw, metadata: undefined }));
    const start = Number(args.cursor ?? 0);
    const end = start + Number(args.limit ?? 100);
    return {
      messages: all.slice(start, end),
      response_metadata: { next_cursor: end < all.length ? String(end) : "" },
    };
  }

  #store(channel: string, thread_ts: string | undefined, raw: Record<string, any>, rendered) {
    const ts = this.#tick();
    const [id, thread] = [`${channel}:${ts}`, `${channel}:${thread_ts ?? ts}`];
    this.raw.set(id, { ...raw, ts, thread_ts });
    return this.add(
      { id, channel, thread, topLevel: !thread_ts, user: raw.user, fromMango: raw.user === MANGO },
      rendered,
    );
  }

  #ownMessage(channel: string, ts: string): Seen {
    const message = this.byId.get(`${channel}:${ts}`);
    if (!message?.fromMango) throw new Refusal(message ? "cant_update_message" : "message_not_found");
    return message;
  }

  #emit(subscription: string, channel: string, event: object) {
    if (!this.#events.has(subscription)) return;
    const is_ext_shared_channel = channel === this.channels.shared;
    this.delivery.send("events_api", {
      type: "event_callback",
      team_id: TEAM,
      event_id: randomUUID(),
      is_ext_shared_channel,
      event,
    });
  }

  #exists(channel: string): boolean {
    return !this.lost.has(channel) && /^[CDG][A-Z\d]+$/.test(channel);
  }

  #typeOf(channel: string): keyof typeof FAMILIES {
    if (channel.startsWith("D")) return "im";
    return channel === this.channels.private ? "group" : channel === this.channels.group ? "mpim" : "channel";
  }

  #tick(): string {
    this.#clock = Math.max(this.#clock + 1, Date.now() * 1000);
    return String(this.#clock).replace(/\d{6}$/, ".$&");
  }
}

function escape(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
