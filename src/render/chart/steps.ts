import { shareOf, shareText } from "../parts/figures.js";
import type { Plot } from "../plot/plot.js";
import type { Painting } from "./brush.js";
import { shortenApart } from "./labels.js";
import { barText, GAIN, LEVEL, LOSS, MUTED, tickStep, tickText } from "./look.js";

const NAME_ROOM = 200;
const FIGURE_ROOM = 190;
/** For a figure above a bar, or a name below it. */
const TEXT_LINE = 28;

/** Bars that narrow from step to step. */
export function funnel({ places, series: [counts] }: Plot): Painting {
  const values = counts?.values.map(Number) ?? [];
  const names = shortenApart(
    places.map(({ label }) => label),
    26,
  );
  return {
    height: Math.max(200, places.length * 72),
    paint(brush, { left, right, top, height }) {
      const pitch = height / values.length;
      const thickness = pitch * 0.66;
      const full = right - left - NAME_ROOM - FIGURE_ROOM;
      const middle = left + NAME_ROOM + full / 2;
      const halfOf = (value: number): number => Math.max(value && 1, (full / 2) * (value / (values[0] ?? 1)));
      for (const [at, value] of values.entries()) {
        const [y, half, next] = [top + at * pitch, halfOf(value), values[at + 1]];
        brush.box(middle - half, y, half * 2, thickness, LEVEL);
        if (next !== undefined) {
          const [foot, below] = [y + thickness, y + pitch];
          brush.shape(
            [
              [middle - half, foot],
              [middle + half, foot],
              [middle + halfOf(next), below],
              [middle - halfOf(next), below],
            ],
            `${LEVEL}22`,
          );
        }
        const centre = y + thickness / 2;
        brush.write(names[at] ?? "", left, centre, { size: 14, room: NAME_ROOM - 12 });
        const figure = `${barText(value, undefined)} (${shareText(shareOf(value, values[0]))})`;
        brush.write(figure, right, centre - (at > 1 ? 9 : 0), { align: "right", bold: true, size: 14 });
        if (at > 1) {
          const share = `${shareText(shareOf(value, values[at - 1]))} of the step before`;
          brush.write(share, right, centre + 10, { align: "right", colour: MUTED, size: 12 });
        }
      }
    },
  };
}

/** From the opening level, by each movement, to the closing one. */
export function waterfall({ places, series: [amounts] }: Plot): Painting {
  const values = amounts?.values.map(Number) ?? [];
  const isLevel = (at: number): boolean => at === 0 || at === values.length - 1;
  let level = 0;
  const ends = values.map((value, at) => (level = isLevel(at) ? value : level + value));
  const [lowest, highest] = [Math.min(...ends), Math.max(0, ...ends)];
  // Small movements on a large level would be hairlines on an axis from zero.
  const range = highest - lowest;
  const step = tickStep(range, 1, undefined);
  const floor =
    range > 0 && lowest > 3 * range ? Math.floor((lowest - range / 2) / step) * step : Math.min(0, lowest);
  return {
    height: 370,
    notes: floor > 0 ? [`The bars start at ${tickText(floor, amounts?.format)}, not at zero.`] : [],
    paint(brush, { left, right, bottom, width, height }) {
      const foot = bottom - TEXT_LINE;
      const yOf = (value: number): number =>
        foot - ((value - floor) / (highest - floor || 1)) * (height - 2 * TEXT_LINE);
      const [pitch, base] = [width / values.length, Math.max(0, floor)];
      brush.line(
        [
          [left, yOf(base)],
          [right, yOf(base)],
        ],
        MUTED,
      );
      for (const [at, value] of values.entries()) {
        const [from, to] = [yOf(isLevel(at) ? base : (ends[at - 1] ?? 0)), yOf(ends[at] ?? 0)];
        const [middle, half, peak] = [left + (at + 0.5) * pitch, pitch * 0.34, Math.min(from, to)];
        const colour = isLevel(at) ? LEVEL : value < 0 ? LOSS : GAIN;
        brush.box(middle - half, peak, half * 2, Math.max(value && 1, Math.abs(to - from)), colour);
        if (at < values.length - 1)
          brush.line(
            [
              [middle + half, to],
              [middle + pitch - half, to],
            ],
            MUTED,
          );
        const sign = value > 0 && !isLevel(at) ? "+" : "";
        brush.write(sign + barText(value, amounts?.format), middle, peak - 12, {
          align: "center",
          bold: isLevel(at),
        });
        brush.write(places[at]?.label ?? "", middle, foot + 18, { align: "center" });
      }
    },
  };
}
