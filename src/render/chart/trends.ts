import type { ChartArea } from "chart.js";
import type { Trend } from "../../results/table.js";
import type { Plot } from "../plot/plot.js";
import { periodText } from "../table/period.js";
import type { Brush, Painting, Point } from "./brush.js";
import { GRID, LEVEL, LOSS, MUTED, tickStep, tickText } from "./look.js";

const PANEL_HEIGHT = 170;
const GAP = 28;

type TrendPoint = Trend["points"][number];

/** One large line, or several small ones side by side, each on a scale of its own. */
export function trends({ trends: all = [] }: Plot): Painting {
  const across = all.length > 4 ? 3 : all.length > 1 ? 2 : 1;
  const down = Math.ceil(all.length / across);
  const has = (test: (reading: TrendPoint) => boolean): boolean =>
    all.some(({ points }) => points.some(test));
  const key = [
    has(({ low }) => low !== undefined) && "The band is the usual range.",
    has(({ mark }) => mark === "unusual") && "A red point is unusual.",
    has(({ target }) => target !== undefined) && "The dashed grey line is the target.",
    has(({ mark, value }) => mark === "partial" && value !== null) && "A hollow point is unfinished.",
  ].filter(Boolean);
  return {
    height: all.length === 1 ? 370 : down * PANEL_HEIGHT,
    notes: key.length > 0 ? [key.join(" ")] : [],
    paint(brush, area) {
      const [width, height] = [(area.width + GAP) / across - GAP, area.height / down];
      for (const [at, trend] of all.entries()) {
        const [left, top] = [
          area.left + (at % across) * (width + GAP),
          area.top + Math.floor(at / across) * height,
        ];
        panel(
          brush,
          trend,
          { left, top, width, height, right: left + width, bottom: top + height },
          all.length === 1,
        );
      }
    },
  };
}

function panel(
  brush: Brush,
  { name, format, grain, points }: Trend,
  area: ChartArea,
  isLarge: boolean,
): void {
  brush.write(name, area.left, area.top + 8, { bold: true, room: area.width });
  const numbers = points.flatMap(({ value, low, high, target }) =>
    [value, low, high, target].filter((each) => typeof each === "number"),
  );
  if (numbers.length === 0) return brush.write("No figures", area.left, area.top + 40, { colour: MUTED });

  const ticks = ticksOver(numbers, isLarge ? 6 : 3, format);
  const [min = 0, max = 1] = [ticks[0], ticks.at(-1)];
  const small = { colour: MUTED, size: isLarge ? 13 : 11 };
  const texts = ticks.map((tick) => tickText(tick, format, Math.max(max, -min) >= (isLarge ? 1e6 : 1e4)));
  const left = area.left + 8 + Math.max(...texts.map((text) => brush.widthOf(text, small)));
  const [top, bottom, width] = [area.top + 30, area.bottom - (isLarge ? 24 : 38), area.right - left - 4];
  const xOf = (at: number): number => left + (points.length > 1 ? at / (points.length - 1) : 0.5) * width;
  const yOf = (value: number): number => bottom - ((value - min) / (max - min)) * (bottom - top);
  for (const [at, tick] of ticks.entries()) {
    brush.line(
      [
        [left, yOf(tick)],
        [left + width, yOf(tick)],
      ],
      tick === 0 ? MUTED : GRID,
    );
    brush.write(texts[at] ?? "", left - 8, yOf(tick), { ...small, align: "right" });
  }
  const last = points.length - 1;
  const pitch = isLarge ? Math.ceil(last / (grain === "hour" ? 3 : 5)) : last;
  for (let at = 0; at <= last; at += pitch || 1) {
    const align = last === 0 ? "center" : at === 0 ? "left" : xOf(at) > area.right - 60 ? "right" : "center";
    brush.write(periodText(points[at]?.period ?? "", grain), xOf(at), bottom + 14, { ...small, align });
  }

  const runs = (read: (reading: TrendPoint) => number | null | undefined): Point[][] => {
    const found: Point[][] = [[]];
    for (const [at, value] of points.map(read).entries()) {
      if (typeof value === "number") found.at(-1)?.push([xOf(at), yOf(value)]);
      else found.push([]);
    }
    return found.filter((run) => run.length > 0);
  };
  const lows = runs(({ low }) => low);
  for (const [at, run] of runs(({ high }) => high).entries())
    brush.shape([...run, ...(lows[at] ?? []).toReversed()], `${LEVEL}26`);
  for (const run of runs(({ target }) => target)) brush.line(run, MUTED, { width: 2, dashed: true });
  // The step to an unfinished period is dashed, or it would read as a fall.
  for (const run of runs(({ value }) => value)) brush.line(run, LEVEL, { dashed: true });
  for (const run of runs(({ value, mark }) => (mark === "partial" ? null : value))) {
    brush.line(run, LEVEL, { width: points.length > 400 ? 1 : 2 });
    if (run.length === 1 && run[0]) brush.dot(run[0], 2.5, LEVEL);
  }
  for (const [at, { value, mark }] of points.entries()) {
    if (value === null || !mark) continue;
    brush.dot([xOf(at), yOf(value)], 4, mark === "unusual" ? LOSS : LEVEL);
    if (mark === "partial") brush.dot([xOf(at), yOf(value)], 2.5, "#ffffff");
  }
}

/** They include zero: an axis that starts above it makes a small change look like a collapse. */
function ticksOver(numbers: number[], count: number, format: string | undefined): number[] {
  const min = numbers.reduce((a, b) => Math.min(a, b), 0);
  const max = numbers.reduce((a, b) => Math.max(a, b), 0);
  const fine = tickStep(max - min, count, format);
  const step = format === "integer" ? Math.max(1, fine) : fine;
  const first = Math.floor(min / step);
  return Array.from(
    { length: Math.max(1, Math.ceil(max / step) - first) + 1 },
    (_, at) => (first + at) * step,
  );
}
