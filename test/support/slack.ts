import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { ChatServer, type Seen, type Where } from "../adapters/chat-server.js";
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
  readonly users = { ann: "UANN", bob: "UBOB", outsider: "UOUTSIDER", bot: "UOTHERBOT" };
  readonly mango = MANGO;
  readonly scopes = listed("bot");
  readonly delivery = new SlackDelivery();
  /** Refuses every message that has blocks. */
  refuseBlocks = false;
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
    const message = this.store(channel, thread?.thread.split(":")[1], raw, { text, pings: [], links: [] });
    this.redeliver(message);
    return message;
  }

  redeliver({ id, channel }: Seen) {
    const event = { ...this.raw.get(id), channel } as Record<string, any>;
    const type = this.typeOf(channel);
    if (type !== "im" && event.text.includes(`<@${MANGO}>`))
      this.dispatch("app_mention", channel, { ...event, type: "app_mention" });
    this.dispatch(`message.${FAMILIES[type]}`, channel, { ...event, type: "message", channel_type: type });
  }

  react(message: Seen, vote: "up" | "down", { user = this.users.ann, remove = false, tone = 0 } = {}) {
    const type = remove ? "reaction_removed" : "reaction_added";
    const reaction = (vote === "up" ? "+1" : "-1") + (tone ? `::skin-tone-${tone + 1}` : "");
    const item = { type: "message", channel: message.channel, ts: message.id.split(":")[1] };
    this.dispatch(type, message.channel, { type, user, reaction, item, item_user: message.user });
  }

  async command(text: string, { user = this.users.ann, channel = this.channels.public }: Where = {}) {
    const [id, pages] = [randomUUID(), [] as string[]];
    this.api.responses.set(id, pages);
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

  store(channel: string, thread_ts: string | undefined, raw: Record<string, any>, rendered) {
    const ts = this.tick();
    const [id, thread] = [`${channel}:${ts}`, `${channel}:${thread_ts ?? ts}`];
    this.raw.set(id, { ...raw, ts, thread_ts });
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
