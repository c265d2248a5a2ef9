import { downText } from "../../driver/failure.js";
import type { Dataset } from "../dataset.js";
import { within } from "../listing/background.js";
import type { References } from "../references/references.js";
import type { VisibleReader } from "../visible-reader.js";
import { entriesOf, nameText, targetOf } from "./field-text.js";
import { likelyReferences } from "./key-matches.js";
import { namesText } from "./names.js";
import { Ranking } from "./ranking.js";
import { DEFINITIONS_LEGEND, LEGEND, schemaText } from "./schema-text.js";

/** Budgets, in characters. */
const WHOLE_CATALOG = 18_000;
const NAMES = 4000;
const RELEVANT = 15_000;
const ONE_SCHEMA = 5000;

/** More schemas than this would not fit in the overview. */
const MAX_IN_OVERVIEW = 80;
/** Beyond this, collections are found by name, and sampled only once they are. */
const MAX_SURVEYED = 600;
/** How long a question waits for the first survey, and how many collections it may then sample itself. */
const SURVEY_WAIT_MS = 8000;
const MAX_UNSAMPLED = 8;

const ACROSS_DATABASES =
  "A name such as db.collection is in another database. $unionWith, and $lookup with localField and foreignField, work across databases.";

interface Written {
  text: string;
  /** The collections that it refers to. */
  targets: string[];
  references: References;
}

/** What the model is told about the database under one policy. */
export class Briefing {
  readonly #ranking = new Ranking();
  readonly #written = new WeakMap<Dataset, Written>();
  #whole = { parts: [] as unknown[], text: "" };
  #listed = { names: [] as string[], text: "" };

  constructor(private readonly reader: VisibleReader) {}

  /** Samples every collection, unless there are too many. */
  async survey(): Promise<void> {
    const { names } = await this.#list();
    if (names.length > MAX_SURVEYED) return;
    await this.reader.survey(names);
    await likelyReferences(this.reader);
  }

  async overview(): Promise<string> {
    const { names, text } = await this.#list();
    const { reader } = this;
    const [whole, versions] = await Promise.all([this.#wholeCatalog(), reader.versions()]);
    const isDefined = names.some((name) => reader.visibility.definitions.collections.has(name));
    const legend = isDefined ? `${LEGEND} ${DEFINITIONS_LEGEND}` : LEGEND;
    const collections = whole
      ? `The collections, from a sample. ${legend}\n${whole}`
      : `The collections, where * stands for part of several names (search_collections lists them):\n${text}\nThe schemas that a question likely needs come with it. ${legend}`;
    return [
      versions.length > 0 && `The server is MongoDB ${versions.join(" or ")}.`,
      reader.visibility.databases.others.length > 0 && ACROSS_DATABASES,
      ...reader.down.map(
        (name) => `${downText(name)} If a question needs it, check with list_collections, and say so.`,
      ),
      names.length > 0 ? collections : "The database has no collections.",
    ]
      .filter(Boolean)
      .join("\n");
  }

  async relevantSchemas(question: string, also: string[]): Promise<string> {
    if (await this.#wholeCatalog()) return "";
    await within(SURVEY_WAIT_MS, this.survey());
    const { reader } = this;
    const { names } = await this.#list();
    const datasets = new Map((await reader.sampled(names)).map((dataset) => [dataset.name, dataset]));
    this.#ranking.setNames(names);
    for (const dataset of datasets.values()) this.#ranking.add(dataset);

    const scores = this.#ranking.scores(question);
    for (const name of also) if (names.includes(name)) scores.set(name, 1.1);
    const ranked = (): string[] => [...scores].sort(([, a], [, b]) => b - a).map(([name]) => name);
    const sampleBest = async (): Promise<void> => {
      const unsampled = ranked()
        .slice(0, MAX_UNSAMPLED)
        .filter((name) => !datasets.has(name));
      await reader.glance(unsampled);
      for (const dataset of await reader.sampled(unsampled)) datasets.set(dataset.name, dataset);
    };
    await sampleBest();
    // An answer often needs a join to a collection that the question does not mention.
    const references = await likelyReferences(reader);
    const direct = new Map(scores);
    const raise = (name: string, score: number): unknown =>
      score > (scores.get(name) ?? 0) && scores.set(name, score);
    for (const dataset of datasets.values()) {
      for (const target of this.#write(dataset, references).targets) {
        raise(target, (direct.get(dataset.name) ?? 0) * 0.8);
        raise(dataset.name, (direct.get(target) ?? 0) * 0.7);
      }
    }
    await sampleBest();

    let room = RELEVANT;
    const texts: string[] = [];
    for (const dataset of ranked().flatMap((name) => datasets.get(name) ?? [])) {
      const { text } = this.#write(dataset, references);
      if (text.length >= room) continue;
      room -= text.length + 1;
      texts.push(text);
    }
    return texts.join("\n");
  }

  async #wholeCatalog(): Promise<string | undefined> {
    const { names } = await this.#list();
    if (names.length > MAX_IN_OVERVIEW) return undefined;
    await this.reader.survey(names);
    const datasets = await this.reader.sampled(names);
    const references = await likelyReferences(this.reader);
    const parts = [references, ...datasets];
    if (
      parts.length !== this.#whole.parts.length ||
      parts.some((part, at) => part !== this.#whole.parts[at])
    ) {
      const lists = new Map<string, string>();
      const texts = datasets.map((dataset) => schemaText(dataset, references, Infinity, lists));
      const sampled = new Set(datasets.map(({ name }) => name));
      const rest = names.filter((name) => !sampled.has(name)).map(nameText);
      if (rest.length > 0) texts.push(`Not sampled yet (use describe_collection): ${rest.join(", ")}`);
      this.#whole = { parts, text: texts.join("\n") };
    }
    const { text } = this.#whole;
    return text.length <= WHOLE_CATALOG ? text : undefined;
  }

  async #list(): Promise<{ names: string[]; text: string }> {
    const names = await this.reader.names();
    if (names !== this.#listed.names) this.#listed = { names, text: namesText(names.map(nameText), NAMES) };
    return this.#listed;
  }

  #write(dataset: Dataset, references: References): Written {
    const known = this.#written.get(dataset);
    if (known?.references === references) return known;
    const targets = entriesOf(dataset).flatMap((entry) => targetOf(dataset, entry, references) ?? []);
    const written = { text: schemaText(dataset, references, ONE_SCHEMA), targets, references };
    this.#written.set(dataset, written);
    return written;
  }
}
