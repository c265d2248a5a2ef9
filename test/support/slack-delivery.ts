import { createHmac, randomUUID } from "node:crypto";
import type { WebSocket } from "ws";

interface Envelope {
  type: "events_api" | "slash_commands" | "interactive";
  payload: Record<string, any>;
  attempt: number;
  socket?: WebSocket;
  timer?: NodeJS.Timeout;
}

const ACK_TIMEOUT_MS = 3000;

export function signedHeaders(body: string, secret: string, seconds = Math.floor(Date.now() / 1000)) {
  const signature = createHmac("sha256", secret).update(`v0:${seconds}:${body}`).digest("hex");
  return { "x-slack-request-timestamp": String(seconds), "x-slack-signature": `v0=${signature}` };
}

/**
 * Gives each event to one socket, and again until it is acknowledged.
 * Slack itself stops after three retries spread over six minutes.
 */
export class SlackDelivery {
  readonly sockets: WebSocket[] = [];
  readonly unacknowledged = new Map<string, Envelope>();
  readonly acknowledged = new WeakSet<object>();
  /** When set, events go here as signed requests instead. */
  http?: { url: string; secret: string };
  #turn = 0;

  add(socket: WebSocket): void {
    this.sockets.push(socket);
    socket.on("message", (data: Buffer) => this.#acknowledge(JSON.parse(data.toString()).envelope_id));
    socket.on("close", () => {
      this.sockets.splice(this.sockets.indexOf(socket), 1);
      this.#resend(socket);
    });
    socket.send(JSON.stringify({ type: "hello" }));
    this.#resend(undefined);
  }

  send(type: Envelope["type"], payload: Envelope["payload"]): void {
    const id = randomUUID();
    const envelope = { type, payload, attempt: 0 };
    this.unacknowledged.set(id, envelope);
    this.#attempt(id, envelope);
  }

  stop(): void {
    for (const id of this.unacknowledged.keys()) this.#settle(id);
  }

  #resend(heldBy: WebSocket | undefined): void {
    for (const [id, envelope] of this.unacknowledged)
      if (envelope.socket === heldBy) this.#attempt(id, envelope);
  }

  #attempt(id: string, envelope: Envelope): void {
    clearTimeout(envelope.timer);
    const { type, payload } = envelope;
    if (type !== "events_api" && envelope.attempt > 0) return this.#settle(id);
    envelope.socket = this.sockets[this.#turn++ % this.sockets.length];
    if (this.http) void this.#request(id, envelope, this.http);
    else if (!envelope.socket) return;
    else
      envelope.socket.send(
        JSON.stringify({ envelope_id: id, type, payload, retry_attempt: envelope.attempt }),
      );
    envelope.attempt++;
    envelope.timer = setTimeout(() => this.#attempt(id, envelope), ACK_TIMEOUT_MS).unref();
  }

  async #request(id: string, { type, payload }: Envelope, { url, secret }: { url: string; secret: string }) {
    const isEvent = type === "events_api";
    const form = type === "interactive" ? { payload: JSON.stringify(payload) } : payload;
    const body = isEvent ? JSON.stringify(payload) : new URLSearchParams(form).toString();
    const contentType = isEvent ? "application/json" : "application/x-www-form-urlencoded";
    const headers = { "content-type": contentType, ...signedHeaders(body, secret) };
    const response = await fetch(url, { method: "POST", body, headers }).catch(() => undefined);
    if (response?.ok) this.#acknowledge(id);
  }

  #acknowledge(id: string): void {
    this.acknowledged.add(this.unacknowledged.get(id)?.payload ?? {});
    this.#settle(id);
  }

  #settle(id: string): void {
    clearTimeout(this.unacknowledged.get(id)?.timer);
    this.unacknowledged.delete(id);
  }
}
