import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { MangoError, messageOf } from "../src/base/errors.js";
import type { Turn } from "../src/chat/turns/turns.js";
import { csvLines } from "../src/render/table/csv.js";
import { Calendar } from "../src/time/calendar.js";
import { loadConfig, withCore } from "./setup.js";

interface LogFlags {
  format: "jsonl" | "csv";
  since?: string;
  output?: string;
}

const COLUMNS = {
  at: ({ askedAt }) => askedAt.toISOString(),
  platform: ({ platform }) => platform,
  channel: ({ channel }) => channel.id,
  channelKind: ({ channel }) => channel.kind,
  person: ({ user }) => user.id,
  question: ({ question }) => question,
  status: ({ outcome, stopped }) => (stopped ? "stopped" : (outcome?.reply.status ?? "unfinished")),
  source: ({ outcome }) => outcome?.source ?? "none",
  queries: ({ outcome }) =>
    outcome?.queries.map(({ input, rows = null }) => ({ input: JSON.parse(input), rowCount: rows })) ?? [],
  modelCalls: ({ outcome }) => outcome?.modelCalls ?? 0,
  tokens: ({ outcome }) => (outcome ? outcome.tokens.input + outcome.tokens.output : 0),
  durationMs: ({ durationMs }) => durationMs ?? null,
  turn: ({ _id }) => _id,
} satisfies Record<string, (turn: Turn) => unknown>;

/** Writes who asked what. It has no rows and no reply's text, which may quote them. */
export async function log({ format, since, output }: LogFlags): Promise<void> {
  const config = await loadConfig();
  const calendar = new Calendar(config.settings.MANGO_TIMEZONE, new Date(), config.definitions.calendar);
  const start = since === undefined ? new Date(0) : (calendar.parse(since) ?? calendar.period(since)?.start);
  if (!start) throw new MangoError('--since takes a date or a period, such as 2026-03-01 or "last 7 days".');
  await withCore(config, { withoutModel: true }, async ({ turns }) => {
    const lines = linesOf(turns.logged(new Date(start)), format);
    await pipeline(lines, output ? createWriteStream(output, { mode: 0o600 }) : process.stdout, {
      end: output !== undefined,
    }).catch((error: NodeJS.ErrnoException) => {
      // A reader such as `head` has had enough.
      if (error.code !== "EPIPE") throw new MangoError(`Cannot write the log: ${messageOf(error)}.`);
    });
  });
}

async function* linesOf(turns: AsyncIterable<Turn>, format: LogFlags["format"]): AsyncGenerator<string> {
  if (format === "csv") yield `\uFEFF${csvLines([Object.keys(COLUMNS)])}`;
  for await (const turn of turns) {
    const entries = Object.entries(COLUMNS).map(([name, read]) => [name, read(turn)] as const);
    yield format === "csv"
      ? csvLines([entries.map(([, value]) => (Array.isArray(value) ? JSON.stringify(value) : value))])
      : `${JSON.stringify(Object.fromEntries(entries))}\n`;
  }
}
