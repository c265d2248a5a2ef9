import { setTimeout as sleep } from "node:timers/promises";
import { explain, ModelError, retryDelay } from "./model-errors.js";
import { type Connection, connectTo, defaultModelOn, type Provider } from "./providers.js";
import type { ModelReply, ModelRequest } from "./request.js";

export interface ModelSettings {
  provider: Provider;
  name?: string;
  /** How long the model may be silent before the request is made again. */
  stallMs?: number;
}

/** A stall takes a minute to notice, so retries end early enough to report it within the turn's time. */
const RETRYING_MS = 180_000;

export async function openModel({ provider, name, stallMs = 60_000 }: ModelSettings): Promise<Model> {
  return new Model(name ?? defaultModelOn(provider), await connectTo(provider, stallMs));
}

export class Model {
  constructor(
    readonly name: string,
    private readonly connection: Connection,
  ) {}

  /** Retries what may pass. Throws the signal's reason, or a `ModelError` with the cause. */
  async respond(request: ModelRequest, signal: AbortSignal): Promise<ModelReply> {
    const { name: model, connection } = this;
    const began = Date.now();
    for (let attempt = 0; ; attempt++) {
      try {
        return await connection.send({ ...request, model }, signal);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof ModelError) throw error;
        const delay = Date.now() - began < RETRYING_MS ? retryDelay(error, attempt) : undefined;
        if (delay === undefined) throw new ModelError(explain(error, model, connection), { cause: error });
        await sleep(delay, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }
}
