/** One way to write numbers or dates. `read` gives the plain number or ISO date, if the cell is written that way. */
export interface Notation {
  name: string;
  read(cell: string): string | undefined;
}

export const DECIMAL_POINT = "1,234.5";
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const CURRENCY = /\s?(?:(?:[A-Z]{1,2})?\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|kr)\b)\s?/u;
const DATE =
  /^(?:[a-z]{3,9}, )?(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([/. -]) ?(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[/., -] ?(\d{1,4})(?:,? (\d\d?)(:\d\d(?::\d\d)?)\s?([ap]m)?)?$/i;

export const NUMBER_NOTATIONS = [numbers(DECIMAL_POINT, ",", "."), numbers("1.234,5", ".", ",")];
export const DATE_NOTATIONS: Notation[] = [
  { name: "day first", read: (cell) => isoDate(cell, true) },
  { name: "month first", read: (cell) => isoDate(cell, false) },
];

/** The plain value of each cell that has one, or undefined if a cell reads two ways and the others do not say which. */
export function plainValues(
  cells: string[],
  notations: Notation[],
  given?: string,
): Map<string, string> | undefined {
  const readings = cells.map((cell) => notations.map((notation) => notation.read(cell.normalize("NFKC"))));
  const chosen = notations.findIndex(({ name }) => name === given);
  const fitsAll = (at: number): boolean => readings.every((ways) => ways[at] || !ways.some(Boolean));
  const fitting = chosen >= 0 ? [chosen] : [...notations.keys()].filter(fitsAll);
  const plain = new Map<string, string>();
  for (const [index, ways] of readings.entries()) {
    const different = [...new Set(ways.filter(Boolean))];
    if (different.length > 1 && fitting.length !== 1) return undefined;
    const value = different.length > 1 ? ways[fitting[0] ?? 0] : different[0];
    if (value) plain.set(cells[index] ?? "", value);
  }
  return plain;
}

function numbers(name: string, group: string, decimal: string): Notation {
  // India groups by two, except for the last three digits.
  const whole = String.raw`\d*|[1-9]\d{0,2}(?:[${group}\s'’]\d{2,3})*[${group}\s'’]\d{3}`;
  // A larger exponent is a long id whose last digits a spreadsheet has dropped.
  const pattern = new RegExp(
    String.raw`^\+?(-?)(${whole})(?:[${decimal}](\d+))?(?:E(\+?0?\d|-\d\d?))?$`,
    "i",
  );
  const read = (cell: string): string | undefined => {
    const signed = cell.replace(CURRENCY, "").replace(/^\((.*)\)$|^(.*)-$|^[−–]/, "-$1$2");
    const [, sign, digits = "", fraction, exponent] = pattern.exec(signed) ?? [];
    if (!digits && !fraction) return undefined;
    const plain = `${sign}${digits.replaceAll(/\D/g, "") || 0}${fraction ? `.${fraction}` : ""}`;
    return exponent ? String(Number(`${plain}e${exponent}`)) : plain;
  };
  return { name, read };
}

function isoDate(cell: string, isDayFirst: boolean): string | undefined {
  // A spreadsheet that has lost a date's format shows its days since 30 December 1899.
  if (/^[2-6]\d{4}$/.test(cell)) return new Date(Date.UTC(1899, 11, 30 + Number(cell))).toJSON().slice(0, 10);
  const [, a = "", separator, b = "", c = "", hour, minutes, half] = DATE.exec(cell) ?? [];
  const named = (part: string): number => MONTHS.indexOf(part.slice(0, 3).toLowerCase()) + 1;
  // Nobody writes the month first with dots.
  const startsWithDay = !named(a) && (isDayFirst || named(b) > 0 || separator === ".");
  const [year, month, day] = /^\d{4}$/.test(a) ? [a, b, c] : startsWithDay ? [c, b, a] : [c, a, b];

  const century = year.length === 2 ? (Number(year) < 50 ? "20" : "19") : "";
  const twoDigits = (part: string | number): string => String(part).padStart(2, "0");
  const iso = `${century}${year}-${twoDigits(named(month) || month)}-${twoDigits(day)}`;
  if (!new Date(`${iso}T00:00Z`).toJSON()?.startsWith(iso)) return undefined;
  if (!hour) return iso;
  return `${iso}T${twoDigits(half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour)}${minutes}`;
}
