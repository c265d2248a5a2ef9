import { isDocument } from "../../base/documents.js";
import { wordsOf } from "../../english/names.js";
import type { Dataset } from "../../mongo/catalog/dataset.js";
import { codesOf, isFlag, unixUnit } from "../../mongo/catalog/hints.js";
import type { Database } from "../../mongo/database.js";
import { plainly } from "../../mongo/driver/failure.js";
import { textFormatsOf } from "../../time/text-dates.js";
import { isPlain, nameableFields } from "./fields.js";
import { findReferences, type FoundReference } from "./find-references.js";
import { amountsIn, guessSums, type Money, moneyIn } from "./guess-money.js";
import { findDatedReferences, guessSnapshot, guessTime } from "./guess-time.js";
import { guessAliases, guessDefault, guessDimensions, guessLabel, nounOf } from "./guesses.js";

const HEAD = `## Mango's definitions, drafted from a sample of the data. See docs/definitions.md.
## A line that starts with a single # is a guess that would change results. Remove the # where it is right.
## Then run: mango check

# calendar: { yearStarts: 1, weekStarts: monday }

## Sentences that the model is always given.
rules:
  # - A "customer" is someone who has paid at least once.
`;

/** A first definitions file. It has only what the database's own policy lets be seen. */
export function draftDefinitions(database: Database): Promise<string> {
  return plainly(async () => {
    const reader = database.reader();
    const names = await reader.names({ fresh: true });
    await reader.survey(names);
    const datasets = (await reader.sampled(names)).filter(({ name }) => name !== "__proto__");
    const stored: Dataset[] = [];
    for (const dataset of datasets) if ((await reader.typeOf(dataset.name)) !== "view") stored.push(dataset);
    const references = await findReferences(reader, stored);
    references.push(...(await findDatedReferences(reader, stored, references)));
    const draft = new Draft(stored, references, await moneyIn(reader, stored, references));
    return [
      HEAD,
      ...reader.down.map((name) => `## The database ${yaml(name)} could not be reached, and is left out.`),
      "collections:",
      ...indented(stored.flatMap((dataset) => draft.collection(dataset))),
      "",
      "metrics:",
      ...indented(commented(stored.flatMap((dataset) => draft.metrics(dataset)))),
      "",
    ].join("\n");
  });
}

/** Writes the lines, since a YAML library cannot write a key that is commented out. */
class Draft {
  readonly #names = new Set<string>(["period"]);

  constructor(
    private readonly datasets: Dataset[],
    private readonly references: FoundReference[],
    private readonly money: Map<Dataset, Money>,
  ) {}

  collection(dataset: Dataset): string[] {
    const guess = guessDefault(dataset);
    const name = guess && this.#freeName(`real ${nounOf(dataset.name)}`);
    const defaults = guess
      ? section(
          "defaults",
          section(name, [`description: ${yaml(guess.description)}`, `filter: ${yaml(guess.filter)}`]),
        )
      : [];
    const label = guessLabel(dataset);
    return section(dataset.name, [
      "# description: What one document is.",
      ...(label ? [`label: ${yaml(label)}`] : []),
      ...commented(defaults),
      ...section("fields", this.#fields(dataset)),
    ]);
  }

  metrics(dataset: Dataset): string[] {
    if (dataset.fields.length === 0) return [];
    const references = this.#referencesOf(dataset).filter(
      ({ path, asOf }) => !asOf && isPlain(dataset, path),
    );
    const aliases = this.#aliasesOf(dataset);
    const far = references.flatMap(({ path, target }) => {
      const other = this.datasets.find(({ name }) => name === target.collection);
      return other
        ? guessDimensions(other).map((dimension) => `${aliases.get(path) ?? path}.${dimension}`)
        : [];
    });
    const dimensions = [...guessDimensions(dataset), ...far];
    const time = guessTime(dataset);
    const dated = time ? [`${guessSnapshot(dataset, time) ? "snapshot" : "time"}: ${yaml(time)}`] : [];
    const noun = nounOf(dataset.name);
    const count = { name: "", keys: { value: { $sum: 1 } } };
    return [count, ...guessSums(dataset, this.money.get(dataset))].flatMap(({ name, keys }) =>
      section(this.#freeName(`${noun} ${name}`), [
        ...Object.entries({ collection: dataset.name, ...keys }).map(
          ([key, value]) => `${key}: ${yaml(value)}`,
        ),
        ...dated,
        ...(dimensions.length > 0 ? [`dimensions: ${yaml(dimensions)}`] : []),
      ]),
    );
  }

  #fields(dataset: Dataset): string[] {
    const references = this.#referencesOf(dataset);
    const aliases = this.#aliasesOf(dataset);
    const stored = nameableFields(dataset).flatMap(([path, field]) => {
      const reference = references.find((each) => each.path === path);
      if (reference) {
        const lines = this.#reference(dataset, reference, aliases.get(path));
        return section(path, reference.asOf ? commented(lines) : lines);
      }
      const [format, other] = textFormatsOf(field.values).map((text) => `stored: ${yaml({ text })}`);
      if (format)
        return section(path, other ? [`# ${format}`, `## Or, if the month comes first: ${other}`] : [format]);
      const unit = unixUnit(field, path);
      if (unit) return section(path, [`stored: ${unit}`]);
      const codes = isFlag(field, path) ? undefined : codesOf(field, path);
      if (codes)
        return section(path, [
          `# values: { ${codes.map((code) => `${code}: label for ${code}`).join(", ")} }`,
        ]);
      return [];
    });
    const amounts = amountsIn(dataset, this.money.get(dataset)).flatMap(({ name, path, scale, currency }) =>
      scale
        ? section(name, [
            `expression: ${yaml({ $divide: [`$${path}`, scale] })}`,
            ...(currency ? [`# format: ${currency}`] : []),
          ])
        : [
            `## No amount is drafted from ${yaml(path)}: it may be in currencies that do not all have 100 cents.`,
          ],
    );
    return [...stored, ...amounts];
  }

  #reference(
    dataset: Dataset,
    { path, target, matched, sampled, asOf }: FoundReference,
    alias: string | undefined,
  ): string[] {
    const to =
      target.path === "_id"
        ? target.collection
        : { collection: target.collection, field: target.path, ...(asOf && { asOf }) };
    const other = this.datasets.find(({ name }) => name === target.collection);
    // Two collections that inherit from each other would be a ring.
    const isMutual =
      other && this.#referencesOf(other).some((back) => back.target.collection === dataset.name);
    const mayInherit =
      other && !asOf && guessDefault(other) && !(isMutual && guessDefault(dataset)) && isPlain(dataset, path);
    return [
      `references: ${yaml(to)} # ${matched} of ${sampled} sampled keys match`,
      ...(alias ? [`as: ${yaml(alias)}`] : []),
      ...(mayInherit ? ["# inherit: true"] : []),
    ];
  }

  #referencesOf({ name }: Dataset): FoundReference[] {
    return this.references.filter(({ collection }) => collection === name);
  }

  #aliasesOf(dataset: Dataset): Map<string, string> {
    return guessAliases(
      dataset,
      this.#referencesOf(dataset),
      amountsIn(dataset).map(({ name }) => name),
    );
  }

  #freeName(words: string): string {
    const stem = wordsOf(words).join("_");
    let name = stem;
    for (let number = 2; this.#names.has(name); number++) name = `${stem}_${number}`;
    this.#names.add(name);
    return name;
  }
}

function section(key: string | undefined, lines: string[]): string[] {
  return lines.length > 0 ? [`${yaml(key)}:`, ...indented(lines)] : [];
}

function indented(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function commented(lines: string[]): string[] {
  return lines.map((line) => (line.trimStart().startsWith("##") ? line : `# ${line}`));
}

/** A value on one line. Text is quoted unless it is plainly a name. */
function yaml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(yaml).join(", ")}]`;
  if (isDocument(value)) {
    return `{ ${Object.entries(value)
      .map(([key, item]) => `${yaml(key)}: ${yaml(item)}`)
      .join(", ")} }`;
  }
  const isName =
    typeof value === "string" &&
    /^(?!(null|true|false)$)[\p{L}_$]([\p{L}\d_$. -]*[\p{L}\d_])?$/iu.test(value);
  return isName ? value : JSON.stringify(value);
}
