import { didYouMean } from "../base/suggest.js";
import { quote } from "../base/text.js";
import { isTextFormat } from "../time/stored.js";
import { accumulatorMistakes, filterMistakes, unsafeIn } from "./query-mistakes.js";
import type { At, DefinitionsFile, Mistake, WrittenField } from "./schema.js";

export function* fieldMistakes(
  field: WrittenField,
  owner: string,
  file: DefinitionsFile,
  at: At,
): Generator<Mistake> {
  for (const key of ["as", "inherit"] as const) {
    if (field[key] && !field.references) {
      yield { at: [...at, key], message: `${key} needs references, as in "references: accounts".` };
    }
  }
  if (field.expression === null) {
    yield { at: [...at, "expression"], message: "Is empty. Write one, as in { $divide: [$cents, 100] }." };
  }
  yield* unsafeIn(field.expression, [...at, "expression"]);
  if (field.rollup) yield* rollupMistakes(field, owner, file, [...at, "rollup"]);
  if (typeof field.stored === "object" && !isTextFormat(field.stored.text)) {
    const message =
      'Must have %Y, %d and one of %m, %b and %B, and may have %H, %M, %S, %L and %z, as in "%d/%m/%Y".';
    yield { at: [...at, "stored", "text"], message };
  }
  if (field.inherit && typeof field.references === "object" && field.references.asOf)
    yield { at: [...at, "inherit"], message: "A reference with asOf cannot inherit. Remove one of them." };
  const labels = new Set<string>();
  for (const [code, label] of Object.entries(field.values ?? {})) {
    const folded = String(label).toLowerCase();
    if (labels.has(folded)) {
      const message = `The label ${quote(String(label))} is used twice. Rename one, and join the codes in a segment.`;
      yield { at: [...at, "values", code], message };
    }
    labels.add(folded);
  }
}

function* rollupMistakes(
  { rollup, expression }: WrittenField,
  owner: string,
  file: DefinitionsFile,
  at: At,
): Generator<Mistake> {
  if (!rollup) return;
  const { from, via, filter, value } = rollup;
  if (expression !== undefined) yield { at, message: "Has both expression and rollup. Keep one." };
  const paths = referencesTo(owner, from, file);
  if (paths.length === 0) {
    const others = Object.keys(file.collections ?? {}).filter((name) => referencesTo(owner, name, file)[0]);
    const advice = didYouMean(from, others) || ` Give one of its fields "references: ${owner}".`;
    yield { at: [...at, "from"], message: `No field of ${quote(from)} refers to ${owner}.${advice}` };
  } else if (via ? !paths.includes(via) : paths.length > 1) {
    const message = `Needs via, with the field of ${from} to follow: ${paths.join(" or ")}.`;
    yield { at: via ? [...at, "via"] : at, message };
  }
  const { references } = file.collections?.[from]?.fields?.[via ?? paths[0] ?? ""] ?? {};
  if (typeof references === "object" && references.asOf)
    yield { at: [...at, "from"], message: "A rollup cannot follow a reference with asOf." };
  yield* filterMistakes(filter ?? {}, file.collections?.[from], [...at, "filter"]);
  yield* accumulatorMistakes(value, [...at, "value"]);
}

export function referredBy(field: WrittenField | null | undefined): string | undefined {
  return typeof field?.references === "object" ? field.references.collection : field?.references;
}

/** The fields of `from` that refer to `target`. */
export function referencesTo(target: string, from: string, { collections }: DefinitionsFile): string[] {
  return Object.entries(collections?.[from]?.fields ?? {}).flatMap(([path, field]) =>
    referredBy(field) === target ? [path] : [],
  );
}
