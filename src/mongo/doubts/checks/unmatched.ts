import type { Document } from "mongodb";
import { shorten } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { keyIdentity } from "../../bind/values/keys.js";
import type { BoundColumn, Form } from "../../lineage/account.js";
import { pathTo, soleStored, soleVariant, storedBehind } from "../../lineage/origin.js";
import { itemsOf, subjectOf } from "../../lineage/shape.js";
import { type Evidence, ignoresCase, valuesAt, warnOfEach } from "./check.js";

const MAX_NAMED = 30;
const CASELESS = { locale: "en", strength: 2 };

/** The values of an attached list that matched nothing. Only the reader is told which they are. */
export function unmatchedValues(evidence: Evidence): Promise<Warning[]> {
  const { account, request } = evidence;
  return warnOfEach(account.columns, async (column) => {
    const { name, values } = column;
    const field = subjectOf(storedBehind(column.subject), "the data");
    const warning = { code: "unmatched", subject: `${name} ${field}` };
    const unmatched = await unmatchedIn(column, evidence, { isPatient: true });
    if (!unmatched) {
      const sentence = `Which values of the column ${name} match nothing in ${field} could not be checked.`;
      return { ...warning, forModel: sentence, forReader: sentence };
    }
    if (unmatched.length === 0) return undefined;

    const place = soleStored(column.subject);
    const hasCase = unmatched.some((text) => text.toLowerCase() !== text.toUpperCase());
    const mayDiffer = hasCase && !ignoresCase(request) && place?.field?.types.includes("String");
    // A collation cannot use the field's index, so this search gets only a short time.
    const caseless = { ...evidence, request: { ...request, collation: CASELESS } };
    const still = mayDiffer ? await unmatchedIn(column, caseless, { isPatient: false }) : unmatched;
    const inOtherCase = still ? unmatched.length - still.length : 0;

    const claim = `${unmatched.length} of the ${values.size} values in the column ${name} matched nothing in ${field}`;
    const aside = inOtherCase > 0 ? ` (${inOtherCase} only because of capitals)` : "";
    const remedy = `"collation":${JSON.stringify(CASELESS)}`;
    let advice = "The reader is told which, so this needs no further query.";
    if (inOtherCase > 0) advice = `Run it again with ${remedy}.`;
    else if (!still) advice = `The reader is told which. If capitals may differ, add ${remedy}.`;
    const named = unmatched.slice(0, MAX_NAMED).map((text) => shorten(text, 60));
    const more = unmatched.length > MAX_NAMED ? `, and ${unmatched.length - MAX_NAMED} more` : "";
    return {
      ...warning,
      forModel: `${claim}${aside}. ${advice}`,
      forReader: `${claim}${aside}: ${named.join(", ")}${more}.`,
    };
  });
}

/** Undefined if the data could not be searched. */
async function unmatchedIn(...search: Parameters<typeof storedValues>): Promise<string[] | undefined> {
  const [{ values }, { request }] = search;
  const stored = await storedValues(...search);
  if (!stored) return undefined;
  const keyOf = (value: unknown): string =>
    ignoresCase(request) ? keyIdentity(value).toLowerCase() : keyIdentity(value);
  const keys = new Set(stored.map(keyOf));
  const isStored = ({ value, end }: Form): boolean =>
    end === undefined
      ? keys.has(keyOf(value))
      : stored.some((item) => (item as Date) >= (value as Date) && (item as Date) < (end as Date));
  return [...values].filter(([, forms]) => !forms.some(isStored)).map(([text]) => text);
}

/** Those of the column's values that the field holds, whatever else the query asks. */
async function storedValues(
  { operand, subject, values, written, step }: BoundColumn,
  { probe, look, request: { ignore_defaults, collation } }: Evidence,
  options: { isPatient: boolean },
): Promise<unknown[] | undefined> {
  const isForText = [...values.values()].flat().some((form) => form.isForText);
  const stagesOn = (path: string): Document[] => [
    { $match: { [path]: { $in: operand } } },
    { $project: { value: `$${path}` } },
    { $unwind: "$value" },
    { $group: { _id: null, values: { $addToSet: isForText ? { $instant: "$value" } : "$value" } } },
  ];
  const place = soleStored(subject);
  const value = soleVariant(itemsOf(subject));
  const path = value && pathTo(value, step.input);
  let rows: Document[] | undefined;
  if (place) {
    const pipeline = stagesOn(place.path);
    rows = await probe(
      { operation: "aggregate", collection: place.dataset.name, pipeline, ignore_defaults, collation },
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
