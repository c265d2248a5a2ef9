import { randomUUID } from "node:crypto";
import type { Answer, Api, Button, Operation, Seen, SeenFile } from "../adapters/chat-server.js";
import { renderSlack } from "./slack-blocks.js";
import { FAMILIES, MANGO, TEAM, TOKENS } from "./slack-ids.js";
import type { SlackServer } from "./slack.js";

const NAMES = { UANN: "Ann", UBOB: "Bob", UOUTSIDER: "Olga", UOTHERBOT: "Deploybot" };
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
const SCOPES = {
  chat: "chat:write",
  files: "files:write",
  "files.info": "files:read",
  users: "users:read",
  usergroups: "usergroups:read",
};

class Refusal extends Error {}

/** Slack's Web API over a workspace, with its upload and response URLs. */
export class SlackApi implements Api {
  /** The pages sent to each response URL. */
  readonly responses = new Map<string, { pages: string[]; buttons: Button[] }>();
  readonly #uploads = new Map<string, SeenFile>();

  constructor(private readonly server: SlackServer) {}

  operationOf(request: Request) {
    return OPERATIONS[request.url.split("/").at(-1) ?? ""];
  }

  failureAnswer(failure): Answer {
    if (failure !== "rate_limit") return { body: { ok: false, error: failure.code ?? "fatal_error" } };
    return { status: 429, headers: { "retry-after": "1" }, body: { ok: false, error: "ratelimited" } };
  }

  async serve(request: Request): Promise<Answer> {
    const [, area, name] = new URL(request.url).pathname.split("/");
    try {
      if (area === "respond") return this.#respond(name, await request.json());
      if (area === "files") return this.#download(name, request);
      const form = request.body ? await request.formData() : new FormData();
      if (area === "upload") {
        this.#uploads.get(name)!.content = Buffer.from(await (form.get("body") as File).arrayBuffer());
        return {};
      }
      const token = name === "apps.connections.open" ? TOKENS.app : TOKENS.bot;
      if (request.headers.get("authorization") !== `Bearer ${token}`) throw new Refusal("invalid_auth");
      const body = { ok: true, ...this.#call(name, Object.fromEntries(form) as Record<string, string>) };
      return { body, headers: { "x-oauth-scopes": [...this.server.scopes].join(",") } };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { status: area === "respond" ? 400 : 200, body: { ok: false, error: error.message } };
    }
  }

  #call(method: string, args: Record<string, string>): object {
    // A post to a person goes to their DM.
    const channel = (args.channel ?? args.channel_id)?.replace(/^U/, "DU");
    if (channel !== undefined && !this.#exists(channel)) throw new Refusal("channel_not_found");
    const [group, verb] = method.split(".");
    const scope =
      group === "conversations"
        ? `${FAMILIES[this.server.typeOf(channel)]}:${verb === "info" ? "read" : "history"}`
        : (SCOPES[method] ?? SCOPES[group]);
    if (scope && !this.server.scopes.has(scope)) throw new Refusal("missing_scope");

    switch (method) {
      case "auth.test":
        return { user_id: MANGO, bot_id: this.server.botId, team_id: TEAM, user: "mango", team: "Loopback" };
      case "apps.connections.open":
        return { url: this.server.url.replace("http", "ws") };
      case "users.info": {
        const team_id = args.user === this.server.users.outsider ? "TELSEWHERE" : TEAM;
        return {
          user: {
            id: args.user,
            team_id,
            is_bot: args.user === this.server.users.bot,
            is_restricted: args.user === this.server.users.guest,
            deleted: this.server.deactivated.has(args.user),
            real_name: NAMES[args.user] ?? args.user,
            profile: this.server.scopes.has("users:read.email")
              ? { email: `${args.user.toLowerCase()}@example.com` }
              : {},
          },
        };
      }
      case "usergroups.list":
        return {
          usergroups: [...this.server.groups].map(([id, users]) => ({
            id,
            ...(args.include_users === "true" && { users }),
          })),
        };
      case "conversations.info": {
        const type = this.server.typeOf(channel);
        if (type === "im") return { channel: { id: channel, is_im: true } };
        const is_ext_shared = channel === this.server.channels.shared;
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
        if (!this.server.byId.has(`${channel}:${args.ts}`)) throw new Refusal("thread_not_found");
        return this.#page(this.server.messages({ thread: `${channel}:${args.ts}` }), args);
      case "conversations.history":
        return this.#page(
          [...this.server.byId.values()]
            .filter((each) => each.channel === channel && each.topLevel)
            .reverse(),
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
        const message = this.server.store(channel, args.thread_ts, raw, this.#render(content));
        this.server.redeliver(message);
        return { channel, ts: message.id.split(":")[1] };
      }
      case "chat.update": {
        const message = this.#ownMessage(channel, args.ts);
        const raw = this.server.raw.get(message.id)!;
        const content = { text: args.text, blocks: JSON.parse(args.blocks ?? "[]") };
        this.server.show(message, this.#render(content));
        const changed = {
          subtype: "message_changed",
          ts: this.server.tick(),
          message: Object.assign(raw, content),
        };
        this.server.announce(channel, changed);
        return { channel, ts: args.ts };
      }
      case "chat.delete":
        this.server.deleteMessage(this.#ownMessage(channel, args.ts));
        return {};
      case "files.info":
        return { file: { id: args.file, url_private_download: `${this.server.url}/files/${args.file}` } };
      case "files.getUploadURLExternal": {
        const file_id = randomUUID();
        this.#uploads.set(file_id, { name: args.filename, content: Buffer.alloc(0) });
        return { file_id, upload_url: `${this.server.url}/upload/${file_id}` };
      }
      case "files.completeUploadExternal": {
        const files = JSON.parse(args.files);
        this.server.addFiles(
          args.thread_ts ? `${channel}:${args.thread_ts}` : channel,
          files.map(({ id }) => this.#uploads.get(id)),
          this.server.tick(),
        );
        return { files };
      }
      default:
        this.server.violations.push(`unknown_method: ${method}`);
        throw new Refusal("unknown_method");
    }
  }

  /** Slack redirects a download, and answers with its sign-in page if the token or the scope is missing. */
  #download(id: string, request: Request): Answer {
    if (!request.url.endsWith("?moved"))
      return { status: 302, headers: { location: this.server.filesMovedTo ?? `${request.url}?moved` } };
    const mayRead =
      request.headers.get("authorization") === `Bearer ${TOKENS.bot}` && this.server.scopes.has("files:read");
    return mayRead
      ? { headers: { "content-type": "text/csv" }, body: this.server.uploads.get(id) }
      : { headers: { "content-type": "text/html" }, body: Buffer.from("<html>Sign in</html>") };
  }

  #respond(id: string, body: any): Answer {
    const { pages, buttons } = this.responses.get(id)!;
    if (body.replace_original !== false) this.server.violations.push("a response may replace its message");
    if (body.response_type === "in_channel") this.server.violations.push("a command was answered in public");
    if (pages.length === 5) {
      this.server.violations.push("used_url: a sixth response");
      throw new Refusal("used_url");
    }
    const rendered = this.#render(body);
    pages.push(rendered.text);
    buttons.push(...(rendered.buttons ?? []));
    this.server.emit("change");
    return {};
  }

  #render(content: { text?: string; blocks?: { type: string }[] }) {
    if (content.blocks?.some(({ type }) => this.server.unknownBlocks.has(type)))
      throw new Refusal("invalid_blocks");
    if (this.server.refuseBlocks && content.blocks?.length) throw new Refusal("invalid_blocks");
    const rendered = renderSlack(content);
    if (!("error" in rendered)) return rendered;
    this.server.violations.push(`${rendered.error}: ${rendered.why}`);
    throw new Refusal(rendered.error);
  }

  #page(messages: Seen[], args: Record<string, string>) {
    const uploads = this.server
      .files(args.ts ? `${args.channel}:${args.ts}` : args.channel)
      .map(({ name, content, messageId: ts }) => ({
        user: MANGO,
        ts,
        files: [{ name, size: content.length }],
      }));
    const all = [...messages.map(({ id }) => this.server.raw.get(id)!), ...uploads]
      .filter(({ ts }) => !args.oldest || ts > args.oldest)
      .filter(
        ({ ts }) => !args.latest || ts < args.latest || (args.inclusive === "true" && ts === args.latest),
      )
      .map((raw) => (args.include_all_metadata === "true" ? raw : { ...raw, metadata: undefined }));
    const start = Number(args.cursor ?? 0);
    const end = start + Number(args.limit ?? 100);
    return {
      messages: all.slice(start, end),
      response_metadata: { next_cursor: end < all.length ? String(end) : "" },
    };
  }

  #ownMessage(channel: string, ts: string): Seen {
    const message = this.server.byId.get(`${channel}:${ts}`);
    if (!message?.fromMango) throw new Refusal(message ? "cant_update_message" : "message_not_found");
    return message;
  }

  #exists(channel: string): boolean {
    return !this.server.lost.has(channel) && /^[CDG][A-Z\d]+$/.test(channel);
  }
}
