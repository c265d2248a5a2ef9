import { BSON } from "mongodb";
import { shorten } from "../../../base/text.js";
import type { Warning } from "../../../tools/table.js";
import type { BoundColumn } from "../../bind/values/columns.js";
import { isNumeric, typeOf } from "../../language/values.js";
import type { Form } from "../../lineage/account.js";
import { pathTo, soleStored, soleVariant, storedBehind } from "../../lineage/origin.js";
import { itemsOf, subjectOf } from "../../lineage/shape.js";
import { type Evidence, ignoresCase, valuesAt, warnOfEach } from "./check.js";

const MAX_NAMED = 30;

/** The values of an attached list that matched nothing. Only the reader is told which they are. */
export function unmatchedValues(evidence: Evidence): Promise<Warning[]> {
  return warnOfEach(evidence.prepared.findings.columns, async (column) => {
    const { name, values } = column;
    const field = subjectOf(storedBehind(column.subject), "the data");
    const stored = await storedValues(column, evidence);
    const warning = { code: "unmatched", subject: `${name} ${field}` };
    if (!stored) {
      const sentence = `Which values of the column ${name} match nothing in ${field} could not be checked.`;
      return { ...warning, forModel: sentence, forReader: sentence };
    }
    const keyOf = (value: unknown): string =>
      ignoresCase(evidence.request) ? identityOf(value).toLowerCase() : identityOf(value);
    const keys = new Set(stored.map(keyOf));
    const isStored = ({ value, end }: Form): boolean =>
      end === undefined
        ? keys.has(keyOf(value))
        : stored.some((item) => (item as Date) >= (value as Date) && (item as Date) < (end as Date));
    const unmatched = [...values].filter(([, forms]) => !forms.some(isStored)).map(([text]) => text);
    if (unmatched.length === 0) return undefined;
    const claim = `${unmatched.length} of the ${values.size} values in the column ${name} matched nothing in ${field}`;
    const more = unmatched.length > MAX_NAMED ? `, and ${unmatched.length - MAX_NAMED} more` : "";
    const known = soleStored(column.subject)?.field?.values ?? [];
    const isLower = (text: string): boolean => text === text.toLowerCase();
    const differsInCase =
      !ignoresCase(evidence.request) && known.length > 0 && known.every(isLower) && !unmatched.every(isLower);
    const advice = differsInCase
      ? 'Some have capitals, which the stored values lack: add "collation":{"locale":"en","strength":2}.'
      : "The reader is told which, so this needs no further query.";
    return {
      ...warning,
      forModel: `${claim}. ${advice}`,
      forReader: `${claim}: ${unmatched
        .slice(0, MAX_NAMED)
        .map((text) => shorten(text, 60))
        .join(", ")}${more}.`,
    };
  });
}

/** Those of the column's values that the field holds, whatever else the query asks. */
async function storedValues(
  { name, subject, written, step }: BoundColumn,
  { probe, look, request }: Evidence,
): Promise<unknown[] | undefined> {
  const stagesOn = (path: string): BSON.Document[] => {
    const isListed = { $match: { [path]: { $in: { $column: name } } } };
    return [
      isListed,
      { $project: { value: `$${path}` } },
      { $unwind: "$value" },
      { $group: { _id: null, values: { $addToSet: "$value" } } },
    ];
  };
  const options = { isPatient: true };
  const place = soleStored(subject);
  const { ignore_defaults, collation } = request;
  const value = soleVariant(itemsOf(subject));
  const path = value && pathTo(value, step.input);
  let rows: BSON.Document[] | undefined;
  if (place) {
    rows = await probe(
      {
        operation: "aggregate",
        collection: place.dataset.name,
        pipeline: stagesOn(place.path),
        ignore_defaults,
        collation,
      },
      options,
    );
  } else if (path ?? written) {
    rows = await look(
      step,
      [{ $set: { listed: path ? `$${path}` : written } }, ...stagesOn("listed")],
      options,
    );
  }
  return rows && valuesAt(rows, "values");
}

function identityOf(value: unknown): string {
  if (typeof value === "string") return `text ${value}`;
  if (!isNumeric(typeOf(value))) return BSON.EJSON.stringify({ value });
  return String(value)
    .replace(/(\.\d*?)0+$/, "$1")
    .replace(/\.$/, "");
}
