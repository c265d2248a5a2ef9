import type { Document } from "mongodb";
import { present } from "../../base/documents.js";
import { capitalised } from "../../base/text.js";
import { TARGET_PARTS } from "../../definitions/metric.js";
import { MONTHS } from "../../english/dates.js";
import { inWords, plural } from "../../english/names.js";
import type { ChartSpec } from "../../results/table.js";
import type { Choice } from "./draft.js";
import type { Understood } from "./request.js";

export interface Call {
  tool: string;
  input: Document;
}

const LIST = new Intl.ListFormat("en-GB");

export function callsOf(request: Understood): Call[] {
  const { aim, figures, by, choices, grain, rank } = request;
  const names = figures.map(({ name }) => name);
  const period = request.period?.name;
  const paths = by.length > 0 ? by.map(({ path }) => path) : undefined;
  const filter = filterOf(choices);
  const call = (tool: string, input: Document): Call => ({ tool, input: present(input) });
  const show = { title: titleOf(request) };
  switch (aim) {
    case "scorecard":
      return [call("show_scorecard", { period })];
    case "unusual":
      return [call("find_unusual", { metrics: names.length > 0 ? names : undefined, period, grain, filter })];
    case "why":
      return [
        call("explain_change", {
          metric: names[0],
          period,
          compare: request.compare,
          by: paths,
          filter,
          show,
        }),
      ];
    case "behind":
      return [
        call("query_metrics", {
          metrics: names,
          period,
          filter,
          behind: figures[0]?.isStalled ? "stalled" : true,
          show,
        }),
      ];
    case "target":
      return figures.map((figure) => {
        const own = period ?? (grain ? "this year" : `this ${figure.metric.target?.per}`);
        const metrics = [figure.name, ...TARGET_PARTS.map((part) => `${figure.name}.${part}`)];
        const title = titleOf({ ...request, figures: [figure] }, own);
        return call("query_metrics", { metrics, period: own, grain, by: paths, filter, show: { title } });
      });
    case undefined: {
      // A series shows its own change from one period to the next.
      const isPlain = !grain && !rank && by.length <= 1 && figures.every(({ hasParts }) => !hasParts);
      const compare = request.compare ?? (period && isPlain ? "previous" : undefined);
      const order = rank?.isLowest ? "lowest" : undefined;
      const input = { metrics: names, period, grain, by: paths, filter, compare, order, limit: rank?.limit };
      return [
        call("query_metrics", { ...input, show: present({ ...show, chart: chartOf(request, compare) }) }),
      ];
    }
  }
}

function filterOf(choices: Choice[]): Document | undefined {
  const clauses = choices.map(({ facet, values, isExcluded }): Document => {
    if (facet.kind === "segment")
      return isExcluded ? { $nor: [{ $segment: facet.path }] } : { $segment: facet.path };
    const [only, another] = values;
    if (another !== undefined) return { [facet.filterPath]: { [isExcluded ? "$nin" : "$in"]: values } };
    return { [facet.filterPath]: isExcluded ? { $ne: only } : only };
  });
  const keys = clauses.flatMap(Object.keys);
  if (new Set(keys).size < keys.length) return { $and: clauses };
  return clauses.length > 0 ? Object.fromEntries(clauses.flatMap(Object.entries)) : undefined;
}

function chartOf(
  { figures, by, grain, chart }: Understood,
  compare: string | undefined,
): ChartSpec | undefined {
  const [first, second, ...more] = [...(grain ? ["period"] : []), ...by.map(({ path }) => path)];
  const names = figures.map(({ name }) => name);
  // One axis cannot carry both dollars and counts.
  const areAlike = new Set(figures.map(({ format, isCount }) => `${format} ${isCount}`)).size === 1;
  if (!first || more.length > 0 || !areAlike || figures.some(({ hasParts }) => hasParts)) return undefined;
  if (second && names.length > 1) return undefined;
  const kind = chart && chart !== "any" ? chart : grain ? "line" : "bar";
  const showsBefore = compare && !second && names.length === 1 && kind !== "pie";
  return present({
    kind,
    x: first,
    y: showsBefore ? [...names, `${names[0]}_before`] : names,
    series: second,
  });
}

/** Says all that was read, so that a misreading shows. */
function titleOf(request: Understood, period = request.period?.name): string {
  const { aim, figures, by, choices, grain, rank, versus } = request;
  const named = LIST.format(figures.map(({ name }) => inWords(name)));
  // "Large orders", and not "orders for large orders".
  const segment = choices.find(
    ({ facet, isExcluded }) => facet.kind === "segment" && !isExcluded && facet.words.endsWith(` ${named}`),
  );
  const subject = segment?.facet.words ?? named;
  const splits = [...(rank ? [] : by.map(({ words }) => words)), ...(grain ? [grain] : [])];
  const ranking =
    rank && `${rank.isLowest ? "bottom" : "top"} ${rank.limit} ${plural(by[0]?.words ?? "")} by`;
  const valuesOf = (isExcluded: boolean): string =>
    choices
      .filter((choice) => choice !== segment && Boolean(choice.isExcluded) === isExcluded)
      .map(({ facet, values, isSeveral }) => LIST.format(isSeveral ? values : [values[0] ?? facet.words]))
      .join(", ");
  const parts = [
    ranking ||
      (aim === "why" && "change in") ||
      (aim === "behind" && (figures[0]?.isStalled ? "stalled at" : "who is behind")),
    subject,
    aim === "target" && "against target",
    valuesOf(false) && `for ${valuesOf(false)}`,
    valuesOf(true) && `excluding ${valuesOf(true)}`,
    splits.length > 0 && `by ${LIST.format(splits)}`,
    period && (/^(?:last|this|today|yesterday|since)\b/.test(period) ? period : `in ${spelt(period)}`),
    versus && `vs ${spelt(versus)}`,
  ];
  return capitalised(parts.filter(Boolean).join(" "));
}

/** "November 2025" for 2025-11. */
function spelt(period: string): string {
  const inMonths = (date: string): string =>
    date.replace(/^(\d{4})-(\d\d)$/, (_all, year: string, month: string) => `${MONTHS[+month - 1]} ${year}`);
  return period.split("..").map(inMonths).join(" to ");
}
