import { monitorEventLoopDelay } from "node:perf_hooks";
import { readList } from "../../src/lists/read.js";
import { workbook } from "../../test/support/workbook.js";
import { atMost, type Figure, millis } from "../support/figures.js";
import { timed } from "../support/timing.js";

const ROWS = 19_900;

/** The longest that the event loop stands still while a list near the limits is read. */
export async function lists(): Promise<Figure[]> {
  const leads = Array.from({ length: ROWS }, (_, n) => [
    `lead${n}@example.com`,
    ...Array<string>(12).fill(`A note of ${n + 1e6}`),
  ]);
  const digits = Array.from({ length: ROWS }, (_, n) => Array<number>(120 + (n % 2)).fill(n % 10));
  const files = {
    "A CSV of 4.8 MB": Buffer.from(leads.join("\n")),
    "A ragged CSV of 2.4 million cells": Buffer.from(digits.join("\n")),
    "A workbook of 260,000 cells": workbook({ Leads: leads }),
  };
  const figures: Figure[] = [];
  for (const [name, content] of Object.entries(files)) {
    const delays = monitorEventLoopDelay({ resolution: 5 });
    delays.enable();
    const ms = await timed(async () => {
      if ((await readList(name, content)).rows.length !== ROWS)
        throw new Error(`${name} was not read whole.`);
    });
    delays.disable();
    figures.push(atMost(`${name}: longest stall`, delays.max / 1e6, 250, millis, `read in ${millis(ms)}`));
  }
  return figures;
}
