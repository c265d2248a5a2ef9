import { quote } from "../../../base/text.js";
import type { Reference } from "../../../definitions/definitions.js";
import { visibleLabel } from "../../catalog/visible-definition.js";
import { OBJECT_ID } from "../../language/decode.js";
import { sampled } from "../../lineage/origin.js";
import { meaningOf, type Shape } from "../../lineage/shape.js";
import type { Findings } from "./findings.js";

export function labelId({ collection, field }: Reference, text: string): string {
  return JSON.stringify([collection, field, text]);
}

/**
 * The keys that a text stands for, if it is compared with a reference and is what people call the other side.
 * `fitsKey` is whether the text could be stored there itself. A text that is not looked up yet is noted as wanted.
 */
export function keysLabelled(
  text: string,
  subject: Shape,
  fitsKey: boolean,
  findings: Findings,
): unknown[] | undefined {
  const { reference } = meaningOf(subject)?.definition ?? {};
  const place = sampled(subject);
  const label = reference && place && visibleLabel(reference.collection, place.dataset.visibility);
  if (!label || label === reference.field || place.field.values.includes(text)) return undefined;
  if (fitsKey && (place.field.isHexId ? OBJECT_ID.test(text) : !place.field.types.includes("String")))
    return undefined;

  const keys = findings.labels.get(labelId(reference, text));
  if (!keys)
    findings.wantedLabels.set(
      reference,
      (findings.wantedLabels.get(reference) ?? new Set<string>()).add(text),
    );
  if (!keys || (keys.length === 0 && fitsKey)) return undefined;
  if (keys.length !== 1) {
    const claim = `${keys.length || "No"} documents of ${reference.collection} have the ${label} ${quote(text)}`;
    const sentence = keys.length > 0 ? `${claim}, and the filter takes them all.` : `${claim}.`;
    const code = keys.length > 0 ? "shared-label" : "absent-value";
    findings.warnings.push({
      code,
      subject: `${reference.collection} ${text}`,
      forModel: sentence,
      forReader: sentence,
    });
  }
  return keys;
}
