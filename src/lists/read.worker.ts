import { parentPort, workerData } from "node:worker_threads";
import { MangoError } from "../base/errors.js";
import type { AttachedList } from "../tools/attached-list.js";
import { csvList } from "./csv.js";

const BATCH_ROWS = 500;

export interface ListJob {
  name: string;
  content: Uint8Array;
  isWorkbook: boolean;
}

/** The rows travel apart, as JSON in batches: millions of cells in one message would stall whoever receives it. */
export type ListOutcome = { list: AttachedList; batches: string[] } | { refusal: string };

async function outcomeOf({ name, content, isWorkbook }: ListJob): Promise<ListOutcome> {
  try {
    const read = isWorkbook ? (await import("./workbook.js")).workbookList : csvList;
    const list = await read(name, content);
    const batches: string[] = [];
    while (list.rows.length > 0) batches.push(JSON.stringify(list.rows.splice(0, BATCH_ROWS)));
    return { list, batches };
  } catch (error) {
    if (error instanceof MangoError) return { refusal: error.message };
    throw error;
  }
}

parentPort?.postMessage(await outcomeOf(workerData as ListJob));
