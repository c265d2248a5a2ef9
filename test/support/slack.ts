import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { type Button, ChatServer, type Seen, type Where } from "../adapters/chat-server.js";
import { SlackApi } from "./slack-api.js";
import { SlackDelivery } from "./slack-delivery.js";
import { FAMILIES, MANGO, TEAM, TOKENS } from "./slack-ids.js";

const manifest = readFileSync(new URL("../../manifest.yml", import.meta.url), "utf8");

function listed(key: string): Set<string> {
  const items = new RegExp(`${key}:\\n((?: +- .+\\n)+)`).exec(manifest)?.[1] ?? "";
  return new Set(items.match(/(?<=- ).+/g));
}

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
  readonly users = { ann: "UANN", bob: "UBOB", outsider: "UOUTSIDER", bot: "UOTHERBOT", guest: "UGUEST" };
  readonly mango = MANGO;
  /** A person's token has none. */
  botId: string | undefined = "BMANGO";
  readonly scopes = listed("bot");
  readonly delivery = new SlackDelivery();
  /** Refuses every message that has blocks. */
  refuseBlocks = false;
  /** Refuses every message that has a block of one of these types. */
  readonly unknownBlocks = new Set<string>();
  /** Where downloads are redirected to, if not to this server. */
  filesMovedTo?: string;
  /** Each message as the API holds it. */
  readonly raw = new Map<string, Record<string, any>>();

  protected readonly api = new SlackApi(this);
  readonly #events = listed("bot_events");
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

  dm(text: string, { user = this.users.ann, ...where }: Where = {}) {
    return this.say(text, { ...where, user, channel: `D${user}` });
  }

  /** Writes a message in Slack's own markup, with any further fields of its event. */
  write(
    text: string,
    { user = this.users.ann, thread, files, channel = thread?.channel ?? this.channels.public }: Where = {},
    fields = {},
  ) {
    const team = user === this.users.outsider ? "TELSEWHERE" : TEAM;
    const uploads = this.upload(files).map(({ id, name, url }) => ({ id, name, url_private_download: url }));
    const raw = {
      user,
      text,
      team,
      ...(user === this.users.bot && { bot_id: "BOTHER" }),
      ...(files && { subtype: "file_share", files: uploads }),
      ...fields,
    };
    const message = this.store(channel, thread?.thread.split(":")[1], raw, { text, pings: [], links: [] });
    this.redeliver(message);
    return message;
  }

  redeliver({ id, channel }: Seen) {
    const event = { ...this.raw.get(id), channel } as Record<string, any>;
    const type = this.typeOf(channel);
    if (type !== "im" && event.text.includes(`<@${MANGO}>`))
      this.dispatch("app_mention", channel, { ...event, type: "app_mention" });
    this.announce(channel, event);
  }

  edit(message: Seen, text: string, { mention = true } = {}) {
    const raw = this.raw.get(message.id)!;
    const previous_message = { ...raw };
    const ts = this.tick();
    Object.assign(raw, {
      text: (mention ? `<@${MANGO}> ` : "") + escape(text),
      edited: { user: raw.user, ts },
    });
    this.announce(message.channel, { subtype: "message_changed", ts, message: raw, previous_message });
    if (mention && this.typeOf(message.channel) !== "im") {
      this.dispatch("app_mention", message.channel, {
        ...raw,
        channel: message.channel,
        type: "app_mention",
      });
    }
  }

  retract(message: Seen) {
    const previous_message = this.raw.get(message.id)!;
    const { ts } = previous_message;
    const common = { ts: this.tick(), previous_message };
    if (message.topLevel && this.messages(message).length > 1) {
      const tombstone = { subtype: "tombstone", user: "USLACKBOT", text: "This message was deleted.", ts };
      this.raw.set(message.id, tombstone);
      return this.announce(message.channel, { ...common, subtype: "message_changed", message: tombstone });
    }
    this.deleteMessage(message);
    this.announce(message.channel, { ...common, subtype: "message_deleted", deleted_ts: ts });
  }

  linkTo({ id, channel, thread, topLevel }: Seen) {
    const inThread = topLevel ? "" : `?thread_ts=${thread.split(":")[1]}&cid=${channel}`;
    return `https://loopback.slack.com/archives/${channel}/p${id.split(":")[1].replace(".", "")}${inThread}`;
  }

  directMessages(user: string) {
    return [...this.byId.values()].filter(({ fromMango, channel }) => fromMango && channel === `D${user}`);
  }

  /** Sends a message event with these fields. */
  announce(channel: string, fields: object) {
    const type = this.typeOf(channel);
    this.dispatch(`message.${FAMILIES[type]}`, channel, {
      ...fields,
      type: "message",
      channel,
      channel_type: type,
    });
  }

  protected press({ action_id, value }: Button, user: string, channel: string, message?: Seen) {
    if (!/interactivity:\n +is_enabled: true/.test(manifest))
      throw new Error("The manifest has no interactivity");
    const { pages, response_url } = this.#responseUrl(user, channel);
    const payload = {
      type: "block_actions",
      team: { id: TEAM },
      user: { id: user, team_id: user === this.users.outsider ? "TELSEWHERE" : TEAM },
      channel: { id: channel },
      message: message && this.raw.get(message.id),
      trigger_id: randomUUID(),
      response_url,
      actions: [{ type: "button", action_id, value, action_ts: this.tick() }],
    };
    const redeliver = () => this.delivery.send("interactive", payload);
    redeliver();
    return { shown: pages, redeliver, isAcknowledged: () => this.delivery.acknowledged.has(payload) };
  }

  #responseUrl(user: string, channel: string) {
    const [id, response] = [randomUUID(), this.privateResponse(user, channel)];
    this.api.responses.set(id, response);
    return { pages: response.pages, response_url: `${this.url}/respond/${id}` };
  }

  react(message: Seen, vote: "up" | "down", { user = this.users.ann, remove = false, tone = 0 } = {}) {
    const type = remove ? "reaction_removed" : "reaction_added";
    const reaction = (vote === "up" ? "+1" : "-1") + (tone ? `::skin-tone-${tone + 1}` : "");
    const item = { type: "message", channel: message.channel, ts: message.id.split(":")[1] };
    this.dispatch(type, message.channel, { type, user, reaction, item, item_user: message.user });
  }

  async command(text: string, { user = this.users.ann, channel = this.channels.public }: Where = {}) {
    const { pages, response_url } = this.#responseUrl(user, channel);
    this.delivery.send("slash_commands", {
      command: "/mango",
      text: escape(text),
      user_id: user,
      channel_id: channel,
      team_id: TEAM,
      response_url,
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

  store(channel: string, thread_ts: string | undefined, raw: Record<string, any>, rendered) {
    const ts = this.tick();
    const [id, thread] = [`${channel}:${ts}`, `${channel}:${thread_ts ?? ts}`];
    this.raw.set(id, { ...raw, ts, thread_ts });
    const root = thread_ts && this.raw.get(thread);
    if (root) root.reply_count = (root.reply_count ?? 0) + 1;
    return this.add(
      { id, channel, thread, topLevel: !thread_ts, user: raw.user, fromMango: raw.user === MANGO },
      rendered,
    );
  }

  dispatch(subscription: string, channel: string, event: object) {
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

  typeOf(channel: string): keyof typeof FAMILIES {
    if (channel.startsWith("D")) return "im";
    return channel === this.channels.private ? "group" : channel === this.channels.group ? "mpim" : "channel";
  }

  tick(): string {
    this.#clock = Math.max(this.#clock + 1, Date.now() * 1000);
    return String(this.#clock).replace(/\d{6}$/, ".$&");
  }
}

function escape(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
