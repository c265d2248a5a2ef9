import type { Plot } from "../plot/plot.js";
import { shorten } from "../table/text-table.js";

const MAX_EXPLAINED = 30;

export interface Lettered {
  plot: Plot;
  title: string;
  /** Says what each number in the picture stands for, if it has any. */
  key?: string;
}

/** A text that the font cannot write becomes a number, which the reply then explains. */
export function withKnownLetters(
  plot: Plot,
  title: string,
  isLacking: (character: string) => boolean,
): Lettered {
  const numbers = new Map<string, number>();
  const known = (text: string): string =>
    text.replaceAll(/\P{ASCII}/gu, (character) => (isLacking(character) ? "" : character));
  const write = (text: string): string => {
    if (known(text) === text) return text;
    numbers.set(text, numbers.get(text) ?? numbers.size + 1);
    return `[${numbers.get(text)}] ${known(text).trim()}`.trim();
  };
  const lettered: Plot = {
    ...plot,
    series: plot.series.map((series) => ({ ...series, name: write(series.name) })),
    places: plot.places.map((place) => ({ ...place, label: write(place.label) })),
    trends: plot.trends?.map((trend) => ({ ...trend, name: write(trend.name) })),
    xName: write(plot.xName),
    yName: plot.yName && write(plot.yName),
    footnotes: plot.footnotes.map(known),
  };
  const entries = [...numbers]
    .slice(0, MAX_EXPLAINED)
    .map(([text, number]) => `[${number}] is ${shorten(text, 40)}`);
  return {
    plot: lettered,
    // The title also stands over the table, so it needs no number.
    title: known(title) === title ? title : "",
    ...(numbers.size > 0 && {
      key: `The chart's font lacks some letters: ${entries.join(", ")}${numbers.size > MAX_EXPLAINED ? ", and so on" : ""}.`,
    }),
  };
}
