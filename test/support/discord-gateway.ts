import { randomUUID } from "node:crypto";
import type { WebSocket } from "ws";

export const INTENTS = {
  guilds: 1,
  guildMessages: 1 << 9,
  guildReactions: 1 << 10,
  directMessages: 1 << 12,
  directReactions: 1 << 13,
  messageContent: 1 << 15,
};
const PRIVILEGED = (1 << 1) | (1 << 8) | INTENTS.messageContent;
const RESUMABLE_EVENTS = 1000;
const RESUMABLE_MS = 60_000;

interface Session {
  intents: number;
  sequence: number;
  sent: { s: number; frame: string }[];
  socket?: WebSocket;
}

interface Application {
  token: string;
  grantedIntents(): number;
  /** The fields of READY, and the servers that follow it. */
  welcome(): { ready: object; guilds: object[] };
  changed(): void;
}

/** Gives every event to every session. One that resumes gets what it missed; a new one does not. */
export class DiscordGateway {
  readonly #sessions = new Map<string, Session>();

  constructor(private readonly app: Application) {}

  get sockets(): WebSocket[] {
    return [...this.#sessions.values()].flatMap(({ socket }) => socket ?? []);
  }

  accept(socket: WebSocket): void {
    socket.on("message", (data: Buffer) => {
      const { op, d } = JSON.parse(data.toString());
      if (op === 1) socket.send(JSON.stringify({ op: 11 }));
      else if (d.token !== this.app.token) socket.close(4004);
      else if (op === 2) this.#identify(socket, d.intents);
      else if (op === 6) this.#resume(socket, d.session_id, d.seq);
      else socket.close(4001);
    });
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 41_250 } }));
  }

  /** `intent` is the one that a session needs for this event, or 0. */
  dispatch(type: string, intent: number, data: (intents: number) => object): void {
    for (const session of this.#sessions.values()) {
      if ((session.intents & intent) === intent) send(session, type, data(session.intents));
    }
  }

  #identify(socket: WebSocket, intents: number): void {
    if (intents & PRIVILEGED & ~this.app.grantedIntents()) return socket.close(4014);
    const [session_id, session] = [randomUUID(), { intents, sequence: 0, sent: [] }];
    this.#sessions.set(session_id, session);
    this.#attach(session_id, session, socket);
    const { ready, guilds } = this.app.welcome();
    send(session, "READY", { ...ready, session_id });
    for (const guild of guilds) send(session, "GUILD_CREATE", guild);
  }

  #resume(socket: WebSocket, id: string, sequence: number): void {
    const session = this.#sessions.get(id);
    if (!session || session.sequence - sequence > RESUMABLE_EVENTS) {
      return socket.send(JSON.stringify({ op: 9, d: false }));
    }
    this.#attach(id, session, socket);
    for (const { s, frame } of session.sent) if (s > sequence) socket.send(frame);
    send(session, "RESUMED", {});
  }

  #attach(id: string, session: Session, socket: WebSocket): void {
    session.socket = socket;
    socket.on("close", (code) => {
      if (session.socket !== socket) return;
      session.socket = undefined;
      if (code === 1000) this.#sessions.delete(id);
      setTimeout(() => session.socket ?? this.#sessions.delete(id), RESUMABLE_MS).unref();
      this.app.changed();
    });
    queueMicrotask(() => this.app.changed());
  }
}

function send(session: Session, t: string, d: object): void {
  const s = ++session.sequence;
  const frame = JSON.stringify({ op: 0, t, s, d });
  if (session.sent.push({ s, frame }) > RESUMABLE_EVENTS) session.sent.shift();
  session.socket?.send(frame);
}
