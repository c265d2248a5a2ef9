import pLimit from "p-limit";
import { MangoError } from "../base/errors.js";
import { quote } from "../base/text.js";
import { pace } from "../base/work/pace.js";
import { inThread, isOutOfMemory } from "../base/work/thread.js";
import type { AttachedList } from "../tools/attached-list.js";
import { csvList } from "./csv.js";
import { headingDoubt } from "./header.js";
import { refuseLargeList, unreadable } from "./list.js";
import type { ListJob, ListOutcome } from "./read.worker.js";

/** Even at its worst, this much text is read sooner than a thread starts. */
const BYTES_READ_HERE = 8000;
const TIME_LIMIT_MS = 60_000;

const inTurn = pLimit(2);

/** Whether a file of this name is worth fetching for `readList`. */
export function isListFile(name: string): boolean {
  return /\.(?:csv|tsv|tab|txt|xlsx)$/i.test(name);
}

/** Reads a CSV, TSV or .xlsx file. Throws a `MangoError` that names the file and the cause. */
export async function readList(name: string, content: Uint8Array): Promise<AttachedList> {
  refuseLargeList(name, content.length);
  // The name cannot tell: Slack gives none in a shared channel, and exports call a CSV file .xlsx.
  const start = Buffer.from(content.subarray(0, 4)).toString("hex");
  if (start === "d0cf11e0")
    throw unreadable(name, "it has a password, or is an old .xls file; save it as a plain .xlsx");
  const job: ListJob = { name, content, isWorkbook: start === "504b0304" };
  if (!job.isWorkbook && content.length <= BYTES_READ_HERE) return csvList(name, content);

  const worker = new URL("read.worker", import.meta.url);
  const outcome = await inTurn(() =>
    inThread<ListOutcome>(worker, job, AbortSignal.timeout(TIME_LIMIT_MS)),
  ).catch((error: Error) => {
    if (!isOutOfMemory(error) && error.name !== "AbortError") throw error;
    throw unreadable(name, "it has too many cells; copy the list into a new file");
  });
  if ("refusal" in outcome) throw new MangoError(outcome.refusal);
  for (const batch of outcome.batches) {
    await pace();
    outcome.list.rows.push(...(JSON.parse(batch) as string[][]));
  }
  return outcome.list;
}

/** What the asker should hear about how a list was read. */
export function doubtsAbout(list: AttachedList): string[] {
  const [sheet = "", another] = list.sheets ?? [];
  const onlySheet = `I read only the sheet ${quote(sheet)} of ${list.name}. To use another, move it to the front.`;
  return [...(another === undefined ? [] : [onlySheet]), ...headingDoubt(list)];
}
