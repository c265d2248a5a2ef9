import { existsSync } from "node:fs";
import type { Db } from "mongodb";
import type { Logger } from "pino";
import { MangoError, messageOf } from "../../base/errors.js";
import { inTime } from "../../base/work/abortable.js";
import { repeat } from "../../base/work/repeat.js";
import { type Definitions, NO_DEFINITIONS } from "../definitions.js";
import { parseFile, readDefinitionsText } from "../parse.js";
import { Peers } from "./peers.js";

const POLL_MS = 1_000;
/** For this many polls, a silent bot's file still counts. */
const LEASE_POLLS = 8;

/** Why the latest edit is not in force. It may quote any name in the file, or in a policy. */
export interface DefinitionsFault {
  cause: string;
  /** Whether the file is sound by itself, and a policy is what it does not fit. */
  isOfPolicy: boolean;
}

interface Version<Built> {
  /** Undefined where there is no file. */
  text: string | undefined;
  built: Built;
}

interface Source<Built> extends Version<Built> {
  /** The file is the first of these that exists. */
  paths: string[];
  /** Throws a `MangoError` to refuse the definitions. After any other error it is tried again. */
  build(definitions: Definitions): Promise<Built>;
  onChange(built: Built): void;
  logger: Logger;
}

/** Keeps what is built from the definitions in step with their file and, for a bot, with the other bots' files. */
export class LiveDefinitions<Built> {
  readonly #stopped = new AbortController();
  #loops: Promise<unknown> = Promise.resolve();
  #peers: Peers | undefined;
  /** The last good version of this process's own file. */
  #own: Version<Built>;
  #inForce: Version<Built>;
  /** What the last poll read, and the last that was taken or refused: a text, or why there is none. */
  #lastRead: string | undefined;
  #lastJudged: string | undefined;
  #faults: { own?: DefinitionsFault; peer?: DefinitionsFault & { text: string | undefined } } = {};
  /** After an outage, the other bots get this long to be heard from again. */
  #quietPolls = 0;

  constructor(private readonly source: Source<Built>) {
    this.#own = this.#inForce = { text: source.text, built: source.built };
    this.#lastRead = this.#lastJudged = source.text;
  }

  /** Whoever holds on to it keeps its definitions. */
  get current(): Built {
    return this.#inForce.built;
  }

  get fault(): DefinitionsFault | undefined {
    return this.#faults.own ?? this.#faults.peer;
  }

  /** A bot gives the state database, and by the time this resolves it agrees with the others. */
  async watch({ state, pollMs = POLL_MS }: { state?: Db; pollMs?: number } = {}): Promise<void> {
    const { signal } = this.#stopped;
    this.#peers = state && new Peers(state, LEASE_POLLS * Math.max(pollMs, POLL_MS));
    const poll = async (): Promise<void> => {
      await this.#readOwn().catch(this.#report);
      await this.#settle().catch(this.#report);
    };
    // Apart from the poll, so that a slow build does not make this bot look dead.
    const renew = async (): Promise<void> => this.#peers?.renew().catch(this.#noteOutage);
    await this.#settle();
    this.#loops = Promise.all([repeat(poll, pollMs, signal), state && repeat(renew, POLL_MS, signal)]);
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    // Either may be held up by a database that is down or locked.
    await inTime(
      this.#loops.then(() => this.#peers?.leave()),
      POLL_MS,
    ).catch(this.#noteOutage);
  }

  async #readOwn(): Promise<void> {
    const { paths } = this.source;
    const path = paths.find(existsSync) ?? (this.#own.text === undefined ? undefined : paths[0]);
    const found = path === undefined ? undefined : textOrError(path);
    const read = found instanceof Error ? found.message : found;
    // A file that is half written can be valid, so it must read the same twice.
    const isSteady = read === this.#lastRead;
    this.#lastRead = read;
    if (!isSteady || read === this.#lastJudged) return;

    const version = found instanceof Error ? this.#refuse(found, false) : await this.#versionOf(found, path);
    this.#lastJudged = read;
    this.#faults.own = "cause" in version ? version : undefined;
    if ("built" in version) this.#own = version;
  }

  /** Puts the version that wins in force. */
  async #settle(): Promise<void> {
    const text = await this.#winner();
    if (text !== this.#faults.peer?.text) this.#faults.peer = undefined;
    if (text === this.#inForce.text || this.#faults.peer) return;
    const isOwn = text === this.#own.text;
    const version = await this.#versionOf(text, "Another replica's definitions file");
    if ("cause" in version) return void (this.#faults.peer = { ...version, text });

    this.#inForce = version;
    if (isOwn)
      this.source.logger.info("The definitions changed, and are now those of this process's own file");
    else
      this.source.logger.warn("Following another replica's definitions file, which is newer than this one's");
    this.source.onChange(version.built);
  }

  async #winner(): Promise<string | undefined> {
    const { text } = this.#own;
    if (!this.#peers) return text;
    try {
      if (text !== undefined) await this.#peers.hold(text);
      return this.#quietPolls-- > 0
        ? this.#inForce.text
        : await this.#peers.winner().then((won) => won ?? text);
    } catch (error) {
      this.#noteOutage(error);
      return this.#inForce.text;
    }
  }

  async #versionOf(text: string | undefined, name = ""): Promise<Version<Built> | DefinitionsFault> {
    const known = [this.#own, this.#inForce].find((version) => version.text === text);
    if (known) return known;
    let definitions: Definitions | undefined;
    try {
      definitions = text === undefined ? NO_DEFINITIONS : parseFile(text, name);
      return { text, built: await this.source.build(definitions) };
    } catch (error) {
      if (definitions && !(error instanceof MangoError)) throw error;
      return this.#refuse(error, definitions !== undefined);
    }
  }

  #refuse(error: unknown, isOfPolicy: boolean): DefinitionsFault {
    const cause = messageOf(error);
    this.source.logger.error(`Keeping the last good definitions. ${cause}`);
    return { cause, isOfPolicy };
  }

  readonly #noteOutage = (error: unknown): void => {
    this.#quietPolls = 2;
    this.source.logger.debug({ err: error }, "Could not compare definitions with the other replicas");
  };

  readonly #report = (error: unknown): void =>
    this.source.logger.warn({ err: error }, "Could not bring the definitions up to date");
}

function textOrError(path: string): string | Error {
  try {
    return readDefinitionsText(path);
  } catch (error) {
    return error as Error;
  }
}
