import { FIGURE, KEY, rowsOf, tableFrom, TOTAL } from "./support.js";

const monthAt = (at) => `${2024 + Math.floor(at / 12)}-${String((at % 12) + 1).padStart(2, "0")}-01`;

/** A table of one metric's parts, with a row for each month unless there is only one. */
function partsTable(months, display, kinds, partsAt, rest) {
  const prefixed = (parts) =>
    Object.fromEntries(Object.entries(parts).map(([part, value]) => [`m.${part}`, value]));
  const isSeries = months > 1 || display.kind === "retention";
  const period = { ...KEY, heading: "Month", grain: "month", partial: [monthAt(months - 1)] };
  return tableFrom(
    rowsOf(months, (at) => ({ ...(isSeries && { period: monthAt(at) }), m: 0, ...prefixed(partsAt(at)) })),
    { ...(isSeries && { period }), m: FIGURE, ...prefixed(kinds) },
    { display: { ...display, metric: "m" }, show: { title: display.kind }, ...rest },
  );
}

export function funnelTable(months, { names = ["Signups", "Reports", "Paid"], scale = 1, ...rest } = {}) {
  const steps = ["a", "b", "c"];
  const kinds = Object.fromEntries(steps.map((step, at) => [step, { ...TOTAL, heading: names[at] }]));
  const parts = (at) => ({
    a: (200 + at) * scale,
    b: (120 - at) * scale,
    c: 30 * scale,
    open: at === months - 1 ? 7 * scale : 0,
  });
  return partsTable(months, { kind: "funnel", steps }, { ...kinds, open: TOTAL }, parts, rest);
}

export function retentionTable(months, rest = {}) {
  const unfinished = rowsOf(months, (at) => [monthAt(at), months - 1 - at]);
  const kinds = Object.fromEntries(rowsOf(months, (part) => [part, { ...FIGURE, format: "percent" }]));
  const parts = (at) => ({
    size: 100 + at,
    ...Object.fromEntries(rowsOf(months, (part) => [part, at + part < months ? 1 / (part + 1) : null])),
  });
  return partsTable(
    months,
    { kind: "retention", grain: "month", unfinished },
    { ...kinds, size: TOTAL },
    parts,
    rest,
  );
}

export function movementsTable(months, rest = {}) {
  const moves = { new: 900, reactivation: 50, expansion: 300, contraction: -100, churn: -400 };
  const parts = (at) => ({
    opening: 20_000 + 750 * at,
    ...moves,
    closing: 20_750 + 750 * at,
    gross_retention: 0.975,
    net_retention: 0.99,
  });
  const kinds = Object.keys(parts(0)).map((part) => [
    part,
    part.endsWith("retention") ? { ...FIGURE, format: "percent" } : { ...TOTAL, format: "USD" },
  ]);
  return partsTable(months, { kind: "movements" }, Object.fromEntries(kinds), parts, rest);
}
