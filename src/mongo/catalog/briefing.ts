import type { Visibility } from "../visibility/visibility.js";
import { within } from "./background.js";
import type { Catalog } from "./catalog.js";
import type { Dataset } from "./dataset.js";
import { namesText } from "./names.js";
import { Ranking } from "./ranking.js";
import { References } from "./references.js";
import { LEGEND, nameText, schemaText } from "./schema-text.js";
import type { VisibleReader } from "./visible-reader.js";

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

/** What the model is told about the database under one policy. */
export class Briefing {
  readonly #ranking = new Ranking();
  readonly #written = new WeakMap<Dataset, { text: string; targets: string[] }>();
  #whole = { parts: [] as unknown[], text: "" };
  #listed = { names: [] as string[], references: new References([]), text: "" };

  private readonly reader: VisibleReader;

  constructor(reader: VisibleReader | Catalog, visibility?: Visibility) {
    this.reader = "under" in reader ? reader.under(visibility?.hide ?? {}) : reader;
  }

  /** Samples every collection, unless there are too many. */
  async survey(): Promise<void> {
    const { names } = await this.#list();
    if (names.length <= MAX_SURVEYED) await this.reader.survey(names);
  }

  async overview(): Promise<string> {
    const { names, text } = await this.#list();
    if (names.length === 0) return "The database has no collections.";
    const whole = await this.#wholeCatalog();
    if (whole) return `The collections, from a sample. ${LEGEND}\n${whole}`;
    return `The collections, where * stands for part of several names (search_collections lists them):\n${text}\nThe schemas that a question likely needs come with it. ${LEGEND}`;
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
    const direct = new Map(scores);
    const raise = (name: string, score: number): unknown =>
      score > (scores.get(name) ?? 0) && scores.set(name, score);
    for (const dataset of datasets.values()) {
      for (const target of this.#write(dataset).targets) {
        raise(target, (direct.get(dataset.name) ?? 0) * 0.8);
        raise(dataset.name, (direct.get(target) ?? 0) * 0.7);
      }
    }
    await sampleBest();

    let room = RELEVANT;
    const texts: string[] = [];
    for (const dataset of ranked().flatMap((name) => datasets.get(name) ?? [])) {
      const { text } = this.#write(dataset);
      if (text.length >= room) continue;
      room -= text.length + 1;
      texts.push(text);
    }
    return texts.join("\n");
  }

  async #wholeCatalog(): Promise<string | undefined> {
    const { names, references } = await this.#list();
    if (names.length > MAX_IN_OVERVIEW) return undefined;
    await this.reader.survey(names);
    const datasets = await this.reader.sampled(names);
    const parts = [references, ...datasets];
    if (
      parts.length !== this.#whole.parts.length ||
      parts.some((part, at) => part !== this.#whole.parts[at])
    ) {
      const texts = datasets.map((dataset) => schemaText(dataset, references, Infinity));
      this.#whole = { parts, text: texts.join("\n") };
    }
    const { text } = this.#whole;
    return text.length <= WHOLE_CATALOG ? text : undefined;
  }

  async #list(): Promise<{ names: string[]; references: References; text: string }> {
    const names = await this.reader.names();
    if (names !== this.#listed.names) {
      this.#listed = {
        names,
        references: new References(names),
        text: namesText(names.map(nameText), NAMES),
      };
    }
    return this.#listed;
  }

  #write(dataset: Dataset): { text: string; targets: string[] } {
    const { references } = this.#listed;
    const written = this.#written.get(dataset) ?? {
      text: schemaText(dataset, references, ONE_SCHEMA),
      targets: dataset.fields.flatMap(
        ([path, field]) => references.targetOf(dataset.name, path, field) ?? [],
      ),
    };
    this.#written.set(dataset, written);
    return written;
  }
}
