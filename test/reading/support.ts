import { readFileSync } from "node:fs";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { readQuestion } from "../../src/metrics/reading/read.js";
import { Database } from "../../src/mongo/database.js";
import { freshDb } from "../support/mongo.js";

const NOW = new Date("2026-12-15T10:00:00Z");
const FIRST_WRITTEN = { shop: 123, market: 120, carrier: 106 };

/** The reader over a company's data. `a >> b` asks b as a follow-up to a. */
export async function readerOf({ definitions, data }) {
  const db = await freshDb(structuredClone(data));
  const database = new Database(db, { definitions: parseDefinitions(definitions) });
  const askingUnder = (hide) => ({ database, turn: { id: "test", now: NOW, hide } as any });
  async function read(wording, hide = {}) {
    let reading: any = { calls: [] };
    for (const question of wording.split(" >> ")) {
      if (!reading.calls) throw new Error(`What comes before "${question}" was not read.`);
      reading = await readQuestion(question, { ...askingUnder(hide), earlier: reading.calls[0] });
    }
    return reading;
  }
  return { db, database, read, askingUnder };
}

/** A reading as the lists of wordings write it, and "-" for none. The period before, shown unasked, is left out. */
export function shorthandOf({ calls }) {
  if (!calls) return "-";
  return calls
    .map(({ tool, input }) => {
      const { metric, metrics = [metric], by, period, grain, compare, limit, order, filter, behind } = input;
      if (tool !== "query_metrics" && tool !== "explain_change") return `${tool} ${JSON.stringify(input)}`;
      return [
        metric ? "why" : behind && (behind === true ? "behind" : behind),
        metrics.join(),
        by && `by ${by.join()}`,
        period && `@${period}`,
        grain && `/${grain}`,
        compare && (grain || compare !== "previous") && `vs ${compare}`,
        limit && `${order === "lowest" ? "bottom" : "top"} ${limit}`,
        filter && JSON.stringify(filter),
      ]
        .filter(Boolean)
        .join(" ");
    })
    .join("; ");
}

/** The labels are model-labelled. Of the first `FIRST_WRITTEN`, every third was kept aside while the reader was built. */
export function wordingsOf(company) {
  const lines = readFileSync(new URL(`wordings/${company}.txt`, import.meta.url), "utf8")
    .trim()
    .split("\n");
  return lines.map((line, at) => {
    const [wording, label] = line.split(" => ");
    return { wording, label, isKeptAside: at % 3 === 2 && at < FIRST_WRITTEN[company] };
  });
}
