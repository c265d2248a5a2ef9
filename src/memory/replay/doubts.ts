import { hashOf } from "../../base/hash.js";
import { quote } from "../../base/text.js";
import type { ResultTable } from "../../results/table.js";
import type { Example, Lesson } from "../entry.js";
import type { Fit, Live } from "../live.js";
import type { Obstacle } from "../obstacle.js";
import type { Sought } from "../sought.js";
import { noveltiesSince } from "./survey.js";

/** Something about a result that calls it into question. */
export interface Doubt {
  /** The same whenever the same fault recurs. */
  mark: string;
  obstacle: Obstacle;
  /** For a warning: its code. */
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
  live: Live,
): Promise<Doubt[]> {
  const hasZero = tables.some(({ isEmpty }) => isEmpty);
  const isProven = tables.every(
    ({ rows, isEmpty }) => !isEmpty && (rows.length > 1 || Object.values(rows[0] ?? {}).some(isFigure)),
  );
  const absent = await live.absent(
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

export function warningsOf(tables: ResultTable[]): Doubt[] {
  return tables.flatMap(({ warnings }) =>
    warnings.map(({ code, subject, forReader }): Doubt => ({
      mark: hashOf([code, subject], 12),
      obstacle: { code: "warned", detail: forReader },
      warning: code,
    })),
  );
}

/** What the stored documents have against fixed queries, although their result shows no sign of it. */
export async function doubtsInData(
  asked: Pick<Lesson, "question" | "calls">,
  survey: string | undefined,
  fit: Fit,
  live: Live,
): Promise<Doubt[]> {
  const doubts = survey === undefined ? [] : await noveltiesSince(survey, asked, fit, live);
  for (const each of fit.sought.filter(({ condition }) => typeof condition === "string")) {
    const stored = await live.spellingAt(each, each.text);
    if (
      stored !== each.text &&
      (await live.valuesAt(each, 200))?.some(
        (value) => value !== each.text && value.toLowerCase() === each.text.toLowerCase(),
      )
    ) {
      const detail = `${each.collection}.${each.path} has another spelling of ${quote(each.text)}.`;
      doubts.push({ mark: hashOf(detail, 12), obstacle: { code: "spoiled", detail } });
    }
  }
  return doubts;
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
  live: Live,
): Promise<Obstacle | undefined> {
  const absent = example.doubts ? (await live.absent(sought, false)).map(absenceOf) : [];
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
