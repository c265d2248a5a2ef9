import { hashOf } from "../../base/hash.js";
import { quote } from "../../base/text.js";
import type { ResultTable } from "../../results/table.js";
import type { Example } from "../entry.js";
import type { Fit, Inspector } from "../inspector.js";
import type { Obstacle } from "../obstacle.js";
import type { Sought } from "../sought.js";

/** Something about a result that calls it into question. */
export interface Doubt {
  /** Equal each time that one fault recurs. */
  mark: string;
  obstacle: Obstacle;
  /** For a warning that is only a suspicion: its code. */
  warning?: string;
}

/** What the doubts mean for a replay. With neither part, it has its badge. */
export interface Verdict {
  /** It is unsure. */
  obstacle?: Obstacle | undefined;
  /** It is as it was when approved, but that was with this warning. */
  warning?: Obstacle | undefined;
}

/** The values that a result looked for in vain, and its warnings. */
export async function doubtsOf(
  { sought, unplaced = [] }: Fit,
  tables: ResultTable[],
  inspector: Inspector,
): Promise<Doubt[]> {
  const hasZero = tables.some(({ isEmpty }) => isEmpty);
  const isProven = tables.every(
    ({ rows, isEmpty }) => !isEmpty && (rows.length > 1 || Object.values(rows[0] ?? {}).some(isFigure)),
  );
  const absent = await inspector.probes.absent(
    sought.filter(({ isRequired }) => !(isRequired && isProven)),
    hasZero,
  );
  return [
    ...absent.map(absenceOf),
    ...(hasZero ? unplaced : []).map((text): Doubt => ({
      mark: hashOf(text, 12),
      obstacle: { code: "zero", detail: quote(text) },
    })),
    ...warningsOf(tables),
  ];
}

export function warningsOf(tables: Pick<ResultTable, "warnings">[]): Doubt[] {
  return tables.flatMap(({ warnings }) =>
    warnings.map(({ code, subject, forReader, spoils }): Doubt => {
      const mark = hashOf([code, subject], 12);
      return spoils || code === "withheld"
        ? { mark, obstacle: { code: "spoiled", detail: forReader } }
        : { mark, obstacle: { code: "warned", detail: forReader }, warning: code };
    }),
  );
}

/** Holds a result's doubts against those that its example was approved with. Only `keep` excuses a warning. */
export function verdictOn(
  { doubts: known, accepted = [] }: Pick<Example, "doubts" | "accepted">,
  doubts: Doubt[],
  tables: ResultTable[],
): Verdict {
  const hasZero = tables.some(({ isEmpty }) => isEmpty);
  const isNew = ({ mark, obstacle: { code } }: Doubt): boolean => {
    if (code === "spoiled") return true;
    if (known) return !known.includes(mark);
    // With no baseline, a value that is not stored is doubted only as the cause of a zero.
    return code === "value_gone" ? hasZero : code !== "warned";
  };
  const open = doubts.filter(({ mark }) => !accepted.includes(mark));
  return { obstacle: open.find(isNew)?.obstacle, warning: open.find(({ warning }) => warning)?.obstacle };
}

/** The doubt that a replay would meet, as far as that is known without running it. */
export async function doubtAhead(
  example: Example,
  { sought }: Fit,
  inspector: Inspector,
): Promise<Obstacle | undefined> {
  const absent = example.doubts ? (await inspector.probes.absent(sought, false)).map(absenceOf) : [];
  return verdictOn(example, absent, []).obstacle ?? (example.isDoubted ? { code: "doubted" } : undefined);
}

/** Whether its last result drew a warning that no teacher has accepted. */
export function isWarned({ unsettled = [], accepted = [] }: Example): boolean {
  return unsettled.some((mark) => !accepted.includes(mark));
}

function absenceOf({ collection, path, text }: Sought): Doubt {
  return {
    mark: hashOf([collection, path, text], 12),
    obstacle: { code: "value_gone", detail: `${quote(text)} in ${collection}.${path}` },
  };
}

function isFigure(value: unknown): boolean {
  return Boolean(value) && !Array.isArray(value);
}
