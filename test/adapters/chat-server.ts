import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { type WebSocket, WebSocketServer } from "ws";

/** A message as people see it. `id`, `channel` and `thread` are the ids that the adapter reports. */
export interface Seen {
  id: string;
  channel: string;
  /** The thread that it is in, or that it would open. */
  thread: string;
  topLevel: boolean;
  user: string;
  fromMango: boolean;
  /** What the client shows, without markup. */
  text: string;
  /** What Slack shows only once its container is opened. */
  folded: string;
  /** The labels of its buttons. */
  buttons: string[];
  /** Every version of `text`, oldest first, and the `performance.now()` of each. */
  history: string[];
  times: number[];
  /** Over all versions: whom it notified, and what was clickable. */
  pings: string[];
  links: string[];
}

export interface SeenFile {
  name: string;
  content: Buffer;
  /** The id or the `ts` of the message that it came with. */
  messageId?: string;
}

export interface Where {
  /** One of `users`, or any other id. Ann by default. */
  user?: string;
  /** One of `channels`. The public one by default. */
  channel?: string;
  /** Any message of the thread to write in. */
  thread?: Seen;
  /** Uploaded with the message, by name. */
  files?: Record<string, string | Buffer>;
}

/** A button as it was drawn, with what the service sends back for a click. */
export interface Button {
  label: string;
  action_id?: string;
  value: string;
}

export interface Clicked {
  /** What the person who clicked is shown in private. It fills as responses arrive. */
  shown: string[];
  redeliver(): void;
  /** Without this, after three seconds, the person is told that the click failed. */
  isAcknowledged(): boolean;
}

export type Operation = "post" | "edit" | "upload" | "lookup" | "history" | "connect";

/**
 * "rate_limit" asks for a wait of one second, "outage" is a 503, "hang" never answers,
 * "lost_response" does the work and then cuts the connection, and "refusal" is a no that may pass.
 * `{ code }` is a refusal with that one of the service's own codes.
 */
export type Failure =
  | "rate_limit"
  | "outage"
  | "hang"
  | "lost_response"
  | "refusal"
  | { code: string | number };

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  /** JSON, unless it is a Buffer. */
  body?: unknown;
}

/** The HTTP side of a service, which Mango calls. */
export interface Api {
  operationOf(request: Request): Operation | undefined;
  serve(request: Request): Promise<Answer>;
  failureAnswer(failure: Exclude<Failure, "outage" | "hang" | "lost_response">): Answer;
}

export interface Rendered {
  text: string;
  pings: string[];
  links: string[];
  folded?: string;
  buttons?: Button[];
}

function isWorking(message: Seen): boolean {
  return message.text.includes("⏳");
}

/** A chat service on loopback, driven as its users would. Emits "change" with each message posted or edited. */
export abstract class ChatServer extends EventEmitter {
  abstract readonly name: "slack" | "discord";
  /** On Discord, which shares no channels, `shared` is a channel of a server that is not allowed. */
  abstract readonly channels: { public: string; other: string; private: string; shared: string };
  abstract readonly users: { ann: string; bob: string; outsider: string; bot: string };
  /** Requests that the real service would refuse as malformed. A correct adapter leaves this empty. */
  readonly violations: string[] = [];
  /** How many requests of each kind arrived, failed ones included. */
  readonly calls = { post: 0, edit: 0, upload: 0, lookup: 0, history: 0, connect: 0 };
  url = "";

  protected abstract readonly api: Api;
  readonly byId = new Map<string, Seen>();
  readonly lost = new Set<string>();
  readonly deactivated = new Set<string>();
  /** The members of each Slack user group or Discord role, by its id. */
  readonly groups = new Map<string, string[]>();
  /** The files that people uploaded, by id. */
  readonly uploads = new Map<string, Buffer>();
  readonly #buttons = new Map<string, Button[]>();
  readonly #private: { user: string; pages: string[]; buttons: Button[]; channel: string }[] = [];
  readonly #threads = new Map<string, Seen[]>();
  readonly #files = new Map<string, SeenFile[]>();
  readonly #failures = new Map<Operation, { failure: Failure; times: number }>();
  readonly #http = createServer((request, response) => {
    void this.#answer(request).then((answer) => {
      if (answer === "hang") return;
      if (answer === "cut") return void response.destroy();
      response.writeHead(answer.status ?? 200, {
        ...(answer.body !== undefined && { "content-type": "application/json" }),
        ...answer.headers,
      });
      response.end(Buffer.isBuffer(answer.body) ? answer.body : JSON.stringify(answer.body));
    });
  });
  readonly #sockets = new WebSocketServer({ server: this.#http });

  /** The settings that point Mango at this server. */
  abstract get env(): Record<string, string>;
  /** How many processes are receiving events. */
  abstract get connections(): number;
  /** Writes "@mango text". */
  abstract mention(text: string, where?: Where): Seen;
  /** Writes without a mention. */
  abstract say(text: string, where?: Where): Seen;
  abstract dm(text: string, where?: Omit<Where, "channel">): Seen;
  abstract react(
    message: Seen,
    vote: "up" | "down",
    how?: { user?: string; remove?: boolean; tone?: 1 | 2 | 3 | 4 | 5 },
  ): void;
  /** Runs "/mango text", and resolves with what the asker alone is shown. */
  abstract command(text: string, where?: Omit<Where, "thread">): Promise<string>;
  /** Delivers a person's message once more. */
  abstract redeliver(message: Seen): void;
  /** Changes a person's message to "@mango text", or to the text alone. */
  abstract edit(message: Seen, text: string, how?: { mention?: boolean }): void;
  /** Deletes a person's message, and reports that. */
  abstract retract(message: Seen): void;
  abstract linkTo(message: Seen): string;
  /** Mango's messages in its DM with someone. */
  abstract directMessages(user: string): Seen[];

  protected abstract press(button: Button, user: string, channel: string, message?: Seen): Clicked;
  protected abstract accept(socket: WebSocket): void;

  async start(): Promise<this> {
    this.setMaxListeners(0);
    this.#sockets.on("connection", (socket) => {
      socket.on("error", () => socket.terminate());
      this.accept(socket);
    });
    await once(this.#http.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#http.address() as AddressInfo).port}`;
    return this;
  }

  async stop(): Promise<void> {
    this.dropSockets();
    this.#http.close();
    this.#http.closeAllConnections();
  }

  /** Everyone's messages in the thread of `message`. */
  messages(message: Pick<Seen, "thread">): Seen[] {
    return this.#threads.get(message.thread) ?? [];
  }

  /** Mango's messages in the thread of `message`. */
  replies(message: Pick<Seen, "thread">): Seen[] {
    return this.messages(message).filter((each) => each.fromMango);
  }

  /** Mango's messages in a channel itself, outside any thread. */
  posts(channel = this.channels.public): Seen[] {
    return [...this.byId.values()].filter(
      (each) => each.fromMango && each.topLevel && each.channel === channel,
    );
  }

  /** The files in the thread of a message, or in a channel itself. */
  files(place: Pick<Seen, "thread"> | string): SeenFile[] {
    return this.#files.get(typeof place === "string" ? place : place.thread) ?? [];
  }

  /** Mango's first message after `question` in its thread, once that has stopped working. */
  answerTo(question: Seen, timeoutMs?: number): Promise<Seen> {
    return this.until(() => {
      const thread = this.messages(question);
      const reply = thread.slice(thread.indexOf(question) + 1).find((each) => each.fromMango);
      return reply && !isWorking(reply) && reply;
    }, timeoutMs);
  }

  async ask(text: string, where?: Where): Promise<Seen> {
    return this.answerTo(this.mention(text, where));
  }

  /** With no `message`, the button is looked for under the person's private responses. */
  click(message: Seen | undefined, label: string, { user = this.users.ann, channel }: Where = {}): Clicked {
    const has = (buttons: Button[]) => buttons.find((each) => each.label === label);
    const response = this.#private.findLast((each) => each.user === user && has(each.buttons));
    const button = has((message ? this.#buttons.get(message.id) : response?.buttons) ?? []);
    if (!button) throw new Error(`There is no button "${label}" under: ${message?.text}`);
    return this.press(button, user, channel ?? (message ?? response)!.channel, message);
  }

  /** Every response to this person's commands and clicks, which nobody else sees. */
  privately(user = this.users.ann): string[] {
    return this.#private.flatMap((each) => (each.user === user ? each.pages : []));
  }

  /** Where the responses to one command or click collect. */
  protected privateResponse(user: string, channel: string) {
    const response = { user, channel, pages: [] as string[], buttons: [] as Button[] };
    this.#private.push(response);
    return response;
  }

  protected upload(files: Where["files"] = {}) {
    return Object.entries(files).map(([name, content]) => {
      const id = String(this.uploads.size + 1);
      this.uploads.set(id, Buffer.from(content));
      return { id, name, url: `${this.url}/files/${id}` };
    });
  }

  deactivate(user: string): void {
    this.deactivated.add(user);
  }

  /** Waits until `look` gives something, looking again after each change of messages, files or connections. */
  async until<T>(look: () => T | undefined | false, timeoutMs = 30_000): Promise<T> {
    const signal = AbortSignal.timeout(timeoutMs);
    for (;;) {
      const found = look();
      if (found) return found;
      await once(this, "change", { signal }).catch(() => {
        throw new Error(`Waited ${timeoutMs} ms on ${this.name} for ${look.toString()}`);
      });
    }
  }

  /** Fails the next requests of one kind. `Infinity` times lasts until it is called again with 0. */
  fail(operation: Operation, failure: Failure, times = 1): void {
    this.#failures.set(operation, { failure, times });
  }

  loseChannel(channel: string): void {
    this.lost.add(channel);
  }

  deleteMessage(message: Seen): void {
    this.byId.delete(message.id);
    this.#threads.set(
      message.thread,
      this.messages(message).filter((each) => each !== message),
    );
  }

  dropSockets(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
  }

  protected add(place: Omit<Seen, keyof Rendered | "history" | "times">, rendered: Rendered): Seen {
    const message = {
      ...place,
      text: "",
      folded: "",
      buttons: [],
      history: [],
      times: [],
      pings: [],
      links: [],
    };
    this.byId.set(message.id, message);
    this.#threads.set(message.thread, [...this.messages(message), message]);
    this.show(message, rendered);
    return message;
  }

  show(message: Seen, { text, pings, links, folded = "", buttons = [] }: Rendered): void {
    this.#buttons.set(message.id, buttons);
    Object.assign(message, { text, folded, buttons: buttons.map(({ label }) => label) });
    message.history.push(text);
    message.times.push(performance.now());
    message.pings.push(...pings);
    message.links.push(...links);
    this.emit("change", message);
  }

  addFiles(place: string, files: SeenFile[], messageId: string): void {
    this.#files.set(place, [...this.files(place), ...files.map((file) => ({ ...file, messageId }))]);
    this.emit("change");
  }

  async #answer(incoming: IncomingMessage): Promise<Answer | "hang" | "cut"> {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return "cut";
    const request = new Request(this.url + incoming.url, {
      method: incoming.method,
      headers: incoming.headers as Record<string, string>,
      body: body.length > 0 ? body : undefined,
    });
    const failure = this.#nextFailure(this.api.operationOf(request));
    if (failure === "hang") return "hang";
    if (failure === "outage") return { status: 503 };
    if (failure && failure !== "lost_response") return this.api.failureAnswer(failure);
    const answer = await this.api.serve(request);
    return failure === "lost_response" ? "cut" : answer;
  }

  #nextFailure(operation: Operation | undefined): Failure | undefined {
    if (!operation) return undefined;
    this.calls[operation]++;
    const planned = this.#failures.get(operation);
    return planned && planned.times-- > 0 ? planned.failure : undefined;
  }
}
