import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, createMango, type Hide, type Mango } from "mango-bot";
import type { Db, Document } from "mongodb";
import type { ChatServer } from "../../test/adapters/chat-server.js";
import { resultsOf, says, shows, startModel } from "../../test/support/model.js";
import { runMango, spawnMango } from "../../test/support/process.js";
import { startMongod } from "./data.js";
import type { Dataset } from "./dataset.js";
import type { ModelRequest } from "./requests.js";

export const ANSWER = "Here is what the data shows.";
export const COUNT_ORDERS = { operation: "count", collection: "orders" };

/** The databases that one Mango uses. */
export interface Place {
  data?: string;
  state?: string;
  /** The text of a definitions file, for a bot. */
  definitions?: string;
  /** A bot's rate limit. Default: out of the way. */
  questionsPerMinute?: number;
}

export interface Bot {
  pid: number;
  /** The `performance.now()` at which it was started. */
  startedAt: number;
  readyMs: number;
  stop(): Promise<unknown>;
}

/** What one measure runs on: a mongod of its own that holds the shop, a loopback model, and the built product. */
export class Rig {
  readonly shop: Db;
  readonly #cleanUps: (() => unknown)[] = [];

  private constructor(
    readonly dataset: Dataset,
    readonly mongod: Awaited<ReturnType<typeof startMongod>>,
    readonly model: Awaited<ReturnType<typeof startModel>>,
    private readonly scratch: string,
  ) {
    this.shop = mongod.client.db("shop");
    this.atEnd(() => Promise.all([mongod.stop(), rm(scratch, { recursive: true })]));
    this.atEnd(model.stop);
  }

  static async run<Result>(dataset: Dataset, use: (rig: Rig) => Promise<Result>): Promise<Result> {
    const scratch = await mkdtemp(join(tmpdir(), "mango-bench-"));
    const rig = new Rig(dataset, await startMongod(), await startModel(), scratch);
    try {
      await dataset.load(rig.shop);
      return await use(rig);
    } finally {
      for (const cleanUp of rig.#cleanUps.toReversed()) await cleanUp();
    }
  }

  atEnd(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  /** What the model has received since this was last called. */
  takeRequests(): ModelRequest[] {
    return this.model.requests.splice(0);
  }

  /** Has the model answer every question by showing this query, and take `delayMs` over each call. */
  answerWith(query: Document, delayMs = 0): void {
    this.model.always(async (request: ModelRequest) => {
      if (delayMs > 0) await sleep(delayMs);
      const [result] = resultsOf(request);
      if (!result) return shows(query, query.show);
      return says(result.is_error ? result.content : ANSWER);
    });
  }

  async library(place?: Place, hide?: Hide): Promise<Mango> {
    const mango = await createMango({ settings: this.#settings(place), hide });
    this.atEnd(() => mango.close());
    return mango;
  }

  async chat<Server extends ChatServer>(start: () => Promise<Server>): Promise<Server> {
    const server = await start();
    this.atEnd(() => server.stop());
    return server;
  }

  /** Runs `mango start` until it is ready. */
  async bot(servers: ChatServer[], place?: Place): Promise<Bot> {
    const MANGO_CONFIG = join(this.scratch, "config.json");
    await writeFile(
      MANGO_CONFIG,
      JSON.stringify({ limits: { questionsPerMinute: place?.questionsPerMinute ?? 10_000 } }),
    );
    const MANGO_DEFINITIONS = join(this.scratch, "definitions.yml");
    await writeFile(MANGO_DEFINITIONS, place?.definitions ?? "{}");
    const env = Object.assign(
      { MANGO_CONFIG, MANGO_DEFINITIONS },
      this.#settings(place),
      ...servers.map((server) => server.env),
    );
    const startedAt = performance.now();
    const running = spawnMango(["start"], { env, cwd: this.scratch });
    const stop = (): Promise<unknown> => {
      running.child.kill();
      return running.exited;
    };
    this.atEnd(stop);
    await running.printed("Mango is ready");
    return { pid: running.child.pid as number, startedAt, readyMs: performance.now() - startedAt, stop };
  }

  /** Imports these questions as verified, with `mango train`. */
  async train(questions: string[], place: Place): Promise<void> {
    const entries = questions.map((question) => ({
      question,
      tool_name: "run_mql",
      tool_args: COUNT_ORDERS,
    }));
    await writeFile(join(this.scratch, "memory.json"), JSON.stringify(entries));
    const options = { env: this.#settings(place), cwd: this.scratch };
    const { status, stderr } = await runMango(["train", "memory.json"], options);
    if (status !== 0) throw new Error(`mango train failed: ${stderr}`);
  }

  #settings({ data = this.shop.databaseName, state = "state" }: Place = {}): Record<string, string> {
    const { uri } = this.mongod;
    // Web search is on so that its definition counts in each request. No script calls it.
    const search = { EXA_API_KEY: "unused", EXA_BASE_URL: this.model.url };
    return { ...this.model.env, ...search, MONGODB_URI: uri + data, MANGO_STATE_URI: uri + state };
  }
}

/** Keeps a quick failure from being measured as a quick answer. */
export async function answered<Reply extends Pick<Answer, "text">>(reply: Promise<Reply>): Promise<Reply> {
  const { text } = await reply;
  if (!text.includes(ANSWER)) throw new Error(`A question was not answered: ${text}`);
  return reply;
}

/** The time from a mention to the edit that holds its answer. */
export async function mentionTime(server: ChatServer, question: string, user?: string): Promise<number> {
  const mention = server.mention(question, { user });
  const reply = await answered(server.answerTo(mention));
  return (reply.times.at(-1) as number) - (mention.times[0] as number);
}
