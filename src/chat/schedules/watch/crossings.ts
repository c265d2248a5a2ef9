import { clip } from "../../../base/text.js";
import { columnsOf, partialRows, textsOf } from "../../../render/table/columns.js";
import { amountText, changeText } from "../../../render/table/number.js";
import type { Cell } from "../../../render/table/table.js";
import { UNTITLED } from "../../../results/table.js";
import { literal, type ReplyTable } from "../../port/reply.js";
import type { WatchedFigure } from "../../turns/run-record.js";
import { type Change, narrowed } from "./change.js";
import { isRelative } from "./condition.js";
import { keyColumns, rowKeys } from "./row-keys.js";
import type { Threshold } from "./threshold.js";

const LISTED = 20;
const LABEL_CHARS = 80;
const MAX_READINGS = 20_000;
/** The key of a result with no breakdown, and of one that has no group at all. */
const WHOLE = "";
/** Keeps an exact 20% from falling short by a rounding error. */
const SLACK = 1 - 1e-12;
/** A figure that hovers at its threshold would post on every run. It has recovered this far past it, or after so many runs. */
const [MARGIN, RUNS_TO_RECOVER] = [0.02, 3];

interface Group extends Omit<WatchedFigure, "isCrossed"> {
  row?: number;
  earlier?: number | null | undefined;
  /** Whether its period is unfinished, so that a low total may yet grow. */
  isEarly?: boolean | undefined;
}

export interface Circumstances {
  /** After a change of policy, a group that is absent may be hidden, and so is forgotten. */
  isSamePolicy?: boolean;
  isCut?: boolean;
  /** The query may be missing documents, so only a figure that is high all the same is news. */
  isUnsure?: boolean;
  isEarly?: boolean | undefined;
  /** A new period has begun since the last run. `ended` names the old one, if the table is of that. */
  hasRestarted?: boolean;
  ended?: string | undefined;
  /** A metric gives 0 where it means 0, so its null is no figure. */
  keepsNull?: boolean;
}

/** Which groups have crossed the threshold, or come back, since `before`. At set-up there is no `before`. */
export function crossings(
  threshold: Threshold,
  before: WatchedFigure[] | undefined,
  table: ReplyTable,
  circumstances: Circumstances = {},
): Change {
  const { isSamePolicy = true, isCut = table.truncated, isUnsure, hasRestarted, ended } = circumstances;
  const known = new Map(before?.map((reading) => [reading.key, reading]));
  const present = groupsIn(table, threshold, circumstances);
  const nameable = [...known.values()].filter(({ key }) => isSamePolicy || key === WHOLE);
  const groups = [...present, ...absentGroups(threshold, present, nameable, isCut)].map((group) => {
    const last = known.get(group.key);
    const lastValue = last ? last.value : before && threshold.isTotal ? 0 : null;
    // A figure from under another policy may count rows that are now hidden.
    const earlier = threshold.earlier ? group.earlier : isSamePolicy && !hasRestarted ? lastValue : null;
    const judged = { isEarly: circumstances.isEarly, ...group, earlier };
    return { ...judged, wasCrossed: last?.isCrossed ?? false, ...stateOf(threshold, judged, last, isUnsure) };
  });

  const readings = groups
    .filter((group) => group.isCrossed || isNeededLater(threshold, group))
    .slice(0, MAX_READINGS)
    .map(({ key, label, value, isCrossed, isPeriod, runsBack }) => ({
      key,
      label,
      value,
      isCrossed,
      ...(isPeriod && { isPeriod }),
      ...(runsBack && { runsBack }),
    }));
  const crossed = groups.filter(({ isCrossed, wasCrossed }) => isCrossed && !wasCrossed);
  const back = groups.filter(({ isCrossed, wasCrossed }) => wasCrossed && !isCrossed);
  const changed = [...crossed, ...back];
  if (changed.length === 0) return { needsSureData: true, seen: { readings } };

  const lines = changed.slice(0, LISTED).map((group) => lineOf(threshold, group, table.title));
  if (changed.length > LISTED) lines.push(`And ${changed.length - LISTED} more.`);
  const list = lines.map((line) => `${lines.length > 1 ? "- " : ""}${literal(line)}`).join("\n");
  const rows = new Set(changed.map(({ row }) => row));
  const shown = narrowed(table, (row) => rows.has(row));
  const hasRecovered = !isRelative(threshold) && back.every(({ value }) => value !== null);
  return {
    news: {
      heading: crossed.length > 0 ? "Alert" : hasRecovered ? "Recovered" : "Cleared",
      text: ended ? `For the period that has ended (${ended.replace("..", " to ")}):\n${list}` : list,
      tables: table.rows.length > 0 && shown.rows.length === 0 ? [] : [shown],
    },
    seen: { readings },
  };
}

function stateOf(
  threshold: Threshold,
  group: Group,
  last: WatchedFigure | undefined,
  isUnsure = false,
): Pick<WatchedFigure, "isCrossed" | "runsBack"> {
  const { test, limit } = threshold;
  if (!last?.isCrossed) {
    const mayBeShort = (isUnsure || group.isEarly) && (test === "below" || test === "down");
    return { isCrossed: !mayBeShort && isBeyond(threshold, group) };
  }
  if (isUnsure || isBeyond(threshold, group)) return { isCrossed: true };
  const margin = Math.abs(limit) * MARGIN * (test === "below" ? 1 : -1);
  const runsBack = (last.runsBack ?? 0) + 1;
  const hovers = runsBack < RUNS_TO_RECOVER && isBeyond({ ...threshold, limit: limit + margin }, group);
  return hovers ? { isCrossed: true, runsBack } : { isCrossed: false };
}

function groupsIn(
  table: ReplyTable,
  { column, earlier, isTotal }: Threshold,
  { keepsNull }: Circumstances,
): Group[] {
  const columns = columnsOf(table);
  const keys = keyColumns(columns).filter(({ name }) => name !== column && name !== earlier);
  const named = columns.filter(
    ({ name, isKey, isId }) => isKey && !isId && name !== column && name !== earlier,
  );
  const labels = (named.length > 0 ? named : keys).map(textsOf);
  const [values, earliers] = [column, earlier].map(
    (wanted) => columns.find(({ name }) => name === wanted)?.cells,
  );
  const figureOf = (cell: Cell | undefined): number | null =>
    cell == null && isTotal && !keepsNull ? 0 : numberOf(cell);
  const periods = keys.filter(({ kind }) => kind.grain).map(partialRows);
  const isPeriod = periods.length > 0;
  return rowKeys(keys, table.rows.length).map((key, row) => ({
    key: keys.length === 0 && row === 0 ? WHOLE : key,
    label: clip(labels.map((texts) => texts[row]).join(", "), LABEL_CHARS),
    value: figureOf(values?.[row]),
    earlier: figureOf(earliers?.[row]),
    row,
    isPeriod,
    ...(isPeriod && { isEarly: isTotal && periods.some((partial) => partial[row]) }),
  }));
}

/** The groups that have no row in this run. In a result that was cut they may still exist, and so keep their figure. */
function absentGroups(
  { isTotal }: Threshold,
  present: Group[],
  known: WatchedFigure[],
  isCut: boolean,
): Group[] {
  const keys = new Set(present.map(({ key }) => key));
  const gone = known.filter(({ key, isPeriod }) => !keys.has(key) && !isPeriod);
  const nothing = isTotal ? 0 : null;
  if (present.length + gone.length === 0) return [{ key: WHOLE, label: "", value: nothing }];
  const sum = present.reduce((total, { value }) => total + (value ?? 0), 0);
  return gone.flatMap(({ key, label, value, isCrossed }) => {
    if (key !== WHOLE || present.length === 0) return [{ key, label, value: isCut ? value : nothing }];
    // It stood for a breakdown with no groups, and is needed only until its alert is over.
    return isCrossed ? [{ key, label, value: sum }] : [];
  });
}

function isBeyond({ test, limit }: Threshold, { value, earlier }: Group): boolean {
  if (value === null) return false;
  if (test === "above") return value > limit;
  if (test === "below") return value < limit;
  if (earlier == null) return false;
  const moved = test === "up" ? value - earlier : earlier - value;
  return moved > 0 && moved >= limit * Math.abs(earlier) * SLACK;
}

/** A group is remembered to notice that it vanishes, or to compare it with the next run. */
function isNeededLater(threshold: Threshold, { row, key }: Group): boolean {
  if (row === undefined && key !== WHOLE) return false;
  if (isRelative(threshold)) return !threshold.earlier;
  return threshold.test === "below" && threshold.isTotal;
}

function lineOf(
  threshold: Threshold,
  group: Group & { isCrossed: boolean },
  title: string | undefined,
): string {
  const { label, value, earlier, isCrossed } = group;
  const name = label || (title !== UNTITLED && title) || threshold.column;
  if (value === null) return `${name} has no figure now, so it is no longer ${thresholdText(threshold)}.`;
  const figure = (number: number): string => amountText(number, formatFor(threshold, number));
  const verdict = `${isCrossed ? "" : "no longer "}${thresholdText(threshold)}`;
  if (!isRelative(threshold) || earlier == null) return `${name} is ${figure(value)}, ${verdict}.`;
  const change = changeText(earlier, value, formatFor(threshold, value - earlier));
  const then = threshold.earlier ? "in the previous period" : "at the previous run";
  return `${name} is ${figure(value)}, against ${figure(earlier)} ${then} (${change}): ${verdict}.`;
}

/** "above $1,500.00", or "up 20% or more". */
export function thresholdText(threshold: Threshold): string {
  const { test, limit } = threshold;
  if (isRelative(threshold)) return `${test} ${amountText(limit, "percent")} or more`;
  return `${test} ${amountText(limit, formatFor(threshold, limit))}`;
}

function formatFor({ format }: Threshold, number: number): string {
  if (format && format !== "integer") return format;
  return Number.isInteger(number) ? "integer" : "decimal";
}

/** Decimals and large integers are text in a table. */
function numberOf(cell: Cell | undefined): number | null {
  const number = typeof cell === "string" && cell.trim() ? Number(cell) : cell;
  return typeof number === "number" && !Number.isNaN(number) ? number : null;
}
