import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { judge, type Observation } from "../../src/metrics/unusual/judge.js";
import { shopSeries } from "../../test/support/shop-series.js";
import { atLeast, atMost, decimal, type Figure, percent, whole } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { mean, median, sum } from "../support/timing.js";

const HOUR_MS = 3_600_000;
const WEEK_HOURS = 168;
/** The share of each series that is not scored. */
const WARM_UP = 0.15;

interface Labelled {
  observations: Observation[];
  incidents: number[][];
}

/** How well unusual values are found: in public series with labelled incidents, and in generated shops. */
export async function unusual({ dataset: { folder } }: Pick<Rig, "dataset">): Promise<Figure[]> {
  return [...(folder ? publicFigures(await labelledIn(join(folder, "series"))) : []), ...shopFigures()];
}

const timeOf = (text: string): number => Date.parse(`${text.slice(0, 19).replace(" ", "T")}Z`);

async function labelledIn(folder: string): Promise<Labelled[]> {
  const windows: Record<string, string[][]> = JSON.parse(
    await readFile(join(folder, "incidents.json"), "utf8"),
  );
  return Promise.all(
    Object.entries(windows).map(async ([name, incidents]) => {
      const lines = gunzipSync(await readFile(join(folder, `${name}.gz`)))
        .toString()
        .trim()
        .split("\n")
        .slice(1);
      const hours = new Map<number, number[]>();
      for (const [time = "", value] of lines.map((line) => line.split(","))) {
        const hour = Math.floor(timeOf(time) / HOUR_MS);
        hours.set(hour, [...(hours.get(hour) ?? []), Number(value)]);
      }
      const [first, last] = [Math.min(...hours.keys()), Math.max(...hours.keys())];
      const observations = Array.from({ length: last - first + 1 }, (_, at) => {
        const values = hours.get(first + at);
        const period = new Date((first + at) * HOUR_MS).toISOString().slice(0, 16);
        // The advertising series are prices.
        return { period, value: values ? (name.startsWith("exchange") ? mean : sum)(values) : null };
      });
      return { observations, incidents: incidents.map((ends) => ends.map(timeOf)) };
    }),
  );
}

const ownRule = (observations: Observation[]): boolean[] =>
  judge(observations, "hour").map((verdict) => verdict?.isUnusual ?? false);

/** The logarithm against its median at the same hour of up to six earlier weeks, past five robust deviations. */
function plainRule(observations: Observation[]): boolean[] {
  const errors: number[] = [];
  return observations.map(({ value }, at) => {
    const earlier = [1, 2, 3, 4, 5, 6].flatMap((weeks) => observations[at - weeks * WEEK_HOURS]?.value ?? []);
    if (value === null || earlier.length === 0) return false;
    const error = Math.abs(Math.log1p(value) - median(earlier.map(Math.log1p)));
    const isUnusual = errors.length >= 24 && error > 5 * 1.4826 * median(errors);
    errors.push(error);
    return isUnusual;
  });
}

/** Where each run of unusual rows begins. */
function alarmsIn(flags: boolean[]): number[] {
  return flags.flatMap((flag, at) => (flag && !flags[at - 1] ? at : []));
}

function scoreOf(all: Labelled[], rule: (observations: Observation[]) => boolean[]) {
  const score = { found: 0, incidents: 0, falseAlarms: 0 };
  for (const { observations, incidents } of all) {
    const skipped = Math.floor(observations.length * WARM_UP);
    const timeAt = (at: number): number => timeOf(observations[skipped + at]?.period ?? "");
    const alarms = alarmsIn(rule(observations).slice(skipped)).map(timeAt);
    const finds = (alarm: number, [start = 0, end = 0]: number[]): boolean =>
      alarm >= start - HOUR_MS && alarm <= end;
    const scored = incidents.filter(([, end = 0]) => end >= timeAt(0));
    score.incidents += scored.length;
    score.found += scored.filter((incident) => alarms.some((alarm) => finds(alarm, incident))).length;
    score.falseAlarms += alarms.filter(
      (alarm) => !incidents.some((incident) => finds(alarm, incident)),
    ).length;
  }
  return score;
}

function publicFigures(all: Labelled[]): Figure[] {
  const [own, plain] = [scoreOf(all, ownRule), scoreOf(all, plainRule)];
  const name = `Unusual values in ${all.length} public series`;
  const detail = `${own.found} of ${own.incidents}; the plain rule finds ${plain.found}`;
  return [
    atLeast(`${name}: incidents found`, own.found / own.incidents, 0.8, percent, detail),
    atMost(`${name}: false alarms, against the plain rule's`, own.falseAlarms, plain.falseAlarms, whole),
  ];
}

function shopFigures(): Figure[] {
  const shops = [3, 20, 200, 3000].flatMap((ordersADay) =>
    [0, 0.003, 0.01].map((growth, at) => ({ ordersADay, growth, seed: 1000 + ordersADay + at })),
  );
  const quiet = (["day", "hour"] as const).map((grain) => {
    const verdicts = shops
      .flatMap((shop) => Object.values(shopSeries({ ...shop, grain })))
      .flatMap((series) => judge(series, grain))
      .filter(Boolean);
    const alarms = alarmsIn(verdicts.map((verdict) => verdict?.isUnusual ?? false)).length;
    const days = verdicts.length / (grain === "hour" ? 24 : 1);
    return atMost(
      `Generated shops by the ${grain}: false alarms in 100 days`,
      (100 * alarms) / days,
      1,
      decimal,
    );
  });
  const lost = [20, 200, 3000].map((ordersADay) => {
    const found = Array.from({ length: 28 }, (_, at) => {
      const days = 100 + at;
      const { orders } = shopSeries({
        ordersADay,
        days,
        seed: 2000 + at,
        kept: (day: number) => (day === days - 1 ? 0.6 : 1),
      });
      return Number(judge(orders, "day").at(-1)?.isUnusual);
    });
    return `${percent(mean(found))} at ${whole(ordersADay)} orders a day`;
  });
  return [
    ...quiet,
    { measure: "Generated shops: a lost region of 40%, found on its first day", figure: lost.join("; ") },
  ];
}
