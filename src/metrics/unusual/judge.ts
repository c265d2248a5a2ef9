import type { Grain } from "../../time/units.js";
import { quantileOf, Recent } from "./recent.js";

export interface Observation {
  /** `YYYY-MM-DD` or `YYYY-MM-DDTHH:00`, on the team's clocks. */
  period: string;
  value: number | null;
}

/** What the rows before one say that it should be. */
export interface Verdict {
  expected: number;
  low: number;
  high: number;
  isUnusual: boolean;
}

/** In rows: how many show the trend, how many the spread, and the fewest that give a range. */
interface Setting {
  trend: number;
  spread: number;
  fewest: number;
  deviations: number;
}

const BY_DAY: Setting = { trend: 14, spread: 56, fewest: 10, deviations: 3.5 };
const BY_LONGER: Setting = { ...BY_DAY, trend: 6, fewest: 6 };
/** A day has 24 hours in which to raise a false alarm, so each must lie further out. */
const BY_HOUR: Setting = { trend: 7 * 24, spread: 56 * 24, fewest: 24, deviations: 4.5 };

/** How many earlier Mondays, say, a Monday is compared with. */
const LIKE_ROWS = 6;
/** After this many unusual Mondays in a row, they are what Mondays are like. */
const NEW_NORMAL = 3;
/** This many runs of unusual rows within the recent ones are a habit. */
const RECURRING = 3;
/** In a normal distribution, one value in twenty lies more than this many deviations above the middle. */
const TAIL = { share: 0.05, deviations: 1.645 };
/** A series that never varies is still allowed this much. */
const LEAST_DEVIATION = 0.004;
/** Added before the root is taken, it gives small and large counts the same spread (Anscombe). */
const COUNT_OFFSET = 3 / 8;
const HOUR_MS = 3_600_000;

/**
 * Judges each row by the rows before it alone. One with no value, or too little before it, has no verdict.
 * A level, such as MRR, stays where it was, so what is judged is its step from the row before.
 */
export function judge(
  observations: Observation[],
  grain: Grain,
  { isLevel = false, isShare = false } = {},
): (Verdict | undefined)[] {
  if (isShare)
    return withinWhole(observations, verdictsOf(observations, grain, isLevel ? "steps" : "values", isShare));
  if (isLevel) return verdictsOf(observations, grain, "steps");
  // Roots suit amounts, which stop at zero. From its first negative value on, a series is taken as it is.
  const negative = observations.findIndex(({ value }) => value !== null && value < 0);
  if (negative < 0) return verdictsOf(observations, grain, "roots");
  const before = verdictsOf(observations.slice(0, negative), grain, "roots");
  return [...before, ...verdictsOf(observations, grain, "values").slice(negative)];
}

function verdictsOf(
  observations: Observation[],
  grain: Grain,
  judged: "roots" | "values" | "steps",
  isShare = false,
): (Verdict | undefined)[] {
  const habit = new Habit(
    grain === "hour" ? BY_HOUR : grain === "day" ? BY_DAY : BY_LONGER,
    judged === "roots",
    !isShare,
  );
  let last: number | undefined;
  return observations.map(({ period, value }) => {
    // The zeros before a metric's first event are no history. A share of 0% had documents behind it.
    if (value === null || (value === 0 && last === undefined && !isShare)) return undefined;
    const start = judged === "steps" ? last : 0;
    last = value;
    return start === undefined ? undefined : habit.judge(value - start, slotOf(period, grain), start);
  });
}

/** A share's range stops at 0% and at 100%, until a figure shows that it can pass them. */
function withinWhole(
  observations: Observation[],
  verdicts: (Verdict | undefined)[],
): (Verdict | undefined)[] {
  let [least, most] = [0, 1];
  const within = (number: number): number => Math.min(most, Math.max(least, number));
  return verdicts.map((verdict, at) => {
    const value = observations[at]?.value ?? 0;
    if (value < 0) least = -Infinity;
    if (value > 1) most = Infinity;
    return (
      verdict && {
        ...verdict,
        expected: within(verdict.expected),
        low: within(verdict.low),
        high: within(verdict.high),
      }
    );
  });
}

/** Equal for the rows of one weekday and hour. The wall clock is read as UTC, so a clock change shifts nothing. */
function slotOf(period: string, grain: Grain): number {
  if (grain !== "hour" && grain !== "day") return 0;
  return (Date.parse(grain === "hour" ? `${period}Z` : period) / HOUR_MS) % (7 * 24);
}

/** What a series has been like so far. Unusual rows are left out of it, so that one incident cannot hide the next. */
class Habit {
  readonly #likeRows = new Map<number, { usual: number[]; unusual: number[] }>();
  /** How far rows lay from the median of their like rows, which lags behind a trend. */
  readonly #leads: Recent;
  readonly #errors: Recent;
  readonly #distances: Recent;
  /** The rows' amounts, or where roots are not taken, their distances from the median. */
  readonly #sizes: Recent;
  readonly #runStarts: number[] = [];
  #rows = 0;
  #lastUnusual = -1;

  constructor(
    private readonly setting: Setting,
    private readonly takesRoots: boolean,
    /** Whether it may be a count. The first fraction ends that. */
    private mayCount: boolean,
  ) {
    this.#leads = new Recent(setting.trend);
    this.#errors = new Recent(setting.spread);
    this.#distances = new Recent(setting.spread);
    this.#sizes = new Recent(setting.spread);
  }

  /** `start` is the level that the value is a step from, or 0. */
  judge(value: number, slot: number, start: number): Verdict | undefined {
    const like = this.#likeRows.get(slot) ?? { usual: [], unusual: [] };
    this.#likeRows.set(slot, like);
    const isNewNormal = like.unusual.length === NEW_NORMAL;
    if (isNewNormal) like.usual = like.unusual.splice(0);

    const event = this.#eventSize();
    const offset = event * COUNT_OFFSET;
    const scaled = (number: number): number => (this.takesRoots ? Math.sqrt(number + offset) : number);
    const unscaled = (root: number): number =>
      this.takesRoots ? Math.max(0, Math.max(0, root) ** 2 - offset) : root;
    const median = scaled(
      quantileOf(
        like.usual.toSorted((a, b) => a - b),
        0.5,
      ),
    );
    const centre = median + this.#leads.quantile(0.5);

    let verdict: Verdict | undefined;
    if (like.usual.length > 0 && this.#errors.count >= this.setting.fewest) {
      // Chance alone moves the root of a count by half an event.
      const chance = this.takesRoots ? Math.sqrt(event) / 2 : event;
      const least = Math.max(chance, LEAST_DEVIATION * Math.abs(start + centre));
      const [below, above] = this.#reach(least);
      const [low, high] = [unscaled(centre - below), unscaled(centre + above)];
      verdict = {
        expected: start + unscaled(centre),
        low: start + low,
        high: start + high,
        isUnusual: value < low || value > high,
      };
    }
    if (like.usual.length > 0 && (!verdict?.isUnusual || isNewNormal)) {
      this.#leads.add(scaled(value) - median);
      this.#errors.add(scaled(value) - centre);
      this.#distances.add(Math.abs(scaled(value) - centre));
    }
    if (like.usual.length > 0 && !this.#isIncident(verdict))
      this.#sizes.add(Math.abs(this.takesRoots ? value : value - median));
    if (verdict?.isUnusual) like.unusual.push(value);
    else {
      Object.assign(like, { usual: [...like.usual.slice(1 - LIKE_ROWS), value], unusual: [] });
      this.mayCount &&= Number.isInteger(value);
    }
    return verdict;
  }

  /** An unusual row is an incident, unless such runs keep coming, as sales do on a series of mostly zeros. */
  #isIncident(verdict: Verdict | undefined): boolean {
    const row = ++this.#rows;
    if (!verdict?.isUnusual) return false;
    if (this.#lastUnusual < row - 1) this.#runStarts.push(row);
    this.#lastUnusual = row;
    return (this.#runStarts.at(-RECURRING) ?? -Infinity) < row - this.setting.spread;
  }

  /** How far the range reaches down and up. Many series have a long tail on one side only. */
  #reach(least: number): [below: number, above: number] {
    const errors = this.#errors;
    const [middle, either] = [errors.quantile(0.5), this.#distances.quantile(1 - 2 * TAIL.share)];
    // A spread that rests on few rows may be too small.
    const deviations = this.setting.deviations * (1 + 6 / errors.count);
    const reach = (tail: number): number =>
      deviations * Math.max(least, Math.max(tail, either) / TAIL.deviations);
    return [reach(middle - errors.quantile(TAIL.share)), reach(errors.quantile(1 - TAIL.share) - middle)];
  }

  /** What one event adds: 1 to a count, and to a series that often stands still, what its other rows usually bring. */
  #eventSize(): number {
    const zeros = this.#sizes.shareBelow(Number.MIN_VALUE);
    if (zeros >= 0.15 && zeros < 1) return this.#sizes.quantile((1 + zeros) / 2);
    return this.mayCount ? 1 : 0;
  }
}
