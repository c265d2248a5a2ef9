import pLimit from "p-limit";
import type { Logger } from "pino";
import { quote } from "../../base/text.js";
import { isToolError } from "../../base/tool-error.js";
import { DownError } from "../driver/failure.js";
import { nameSlips, type Slip, slipText } from "../visibility/slip.js";
import { type Listing, ruleNames } from "../visibility/views.js";
import { HiddenError } from "../visibility/visibility.js";
import type { Collections } from "./collections.js";
import type { Dataset } from "./dataset.js";
import { FieldSlips } from "./field-slips.js";

const AT_ONCE = 4;

/** Withholds each collection in which a slip in the policy would show more than was meant, as after a rename. */
export class Withholding {
  readonly #fields: FieldSlips;
  readonly #misnamed = new WeakMap<Listing, Set<string>>();
  readonly #sound = new WeakSet<Dataset>();
  readonly #logged = new Set<string>();

  constructor(
    private readonly reader: Collections,
    private readonly logger: Logger | undefined,
  ) {
    this.#fields = new FieldSlips(reader);
  }

  /** The policy's slips, for the operator. A database that is down is judged when it is first read. */
  async search(withNarrowing: boolean): Promise<Slip[]> {
    const { whole, visibility } = this.reader;
    if (![visibility.hide.rows, ...Object.values(visibility.globs)].some((rules) => rules?.length)) return [];
    // This settles which spaces in the globs belong to a name.
    await this.reader.sampled([]);
    const names = await whole.names();
    const inFields = await pLimit(AT_ONCE).map(names, async (name) => {
      try {
        // Sampling a view may run all of it.
        const isSkipped =
          whole.isDown(name) || ((await whole.typeOf(name)) === "view" && !visibility.restrictsRows(name));
        return isSkipped ? [] : await this.#fields.search(name, withNarrowing);
      } catch (error) {
        if (error instanceof DownError) return [];
        throw error;
      }
    });
    return [...nameSlips(visibility, names), ...inFields.flat()].filter(
      ({ showsMore }) => showsMore || withNarrowing,
    );
  }

  /** The names whose rules apply to a collection. Undefined if it is hidden, or if a rule narrowly misses its name. */
  ruleNames(name: string, listing: Listing): string[] | undefined {
    const { visibility } = this.reader;
    const misnamed =
      this.#misnamed.get(listing) ??
      new Set(
        this.#log(nameSlips(visibility, [...listing.keys()]).filter(({ showsMore }) => showsMore)).map(
          ({ collection }) => collection,
        ),
      );
    this.#misnamed.set(listing, misnamed);
    const names = ruleNames(name, listing, visibility);
    return names?.some((each) => misnamed.has(each)) ? undefined : names;
  }

  /** Takes a collection's `ruleNames`. Throws for a slip in their fields, or in the filters that they inherit. */
  async requireSound([name = "", ...sources]: string[]): Promise<void> {
    const { whole, visibility } = this.reader;
    const rules = new Set([visibility.rows.ruleOf(name)]);
    for (const rule of rules) for (const parent of rule?.parents ?? []) rules.add(parent.rule);
    const parents = [...rules].flatMap((rule) => rule?.collection ?? []);
    const slips = [...new Set([name, ...sources, ...parents])].map(async (each) => {
      if (each !== name && !(await whole.typeOf(each))) return [];
      const found = await this.#fields.widening(each);
      return found.filter(({ key }) => key === "rows" || each === name || sources.includes(each));
    });
    if (this.#log((await Promise.all(slips)).flat()).length === 0) return;
    throw new HiddenError(
      `${quote(name)} is withheld, since the policy no longer fits the data. Whoever runs Mango will find the cause in its log.`,
    );
  }

  /** A sample that was sound stays so, whatever is renamed after it was taken. */
  async soundAmong(datasets: Dataset[]): Promise<Dataset[]> {
    const unjudged = datasets.filter((dataset) => dataset.schema && !this.#sound.has(dataset));
    await pLimit(AT_ONCE).map(unjudged, async (dataset) => {
      try {
        await this.requireSound(dataset.ruleNames);
        this.#sound.add(dataset);
      } catch (error) {
        if (!isToolError(error)) throw error;
      }
    });
    return datasets.filter((dataset) => !dataset.schema || this.#sound.has(dataset));
  }

  #log(slips: Slip[]): Slip[] {
    for (const slip of slips) {
      const line = `${quote(slip.collection)} is withheld: ${slipText(slip)}`;
      if (!this.#logged.has(line)) this.logger?.error(line);
      this.#logged.add(line);
    }
    return slips;
  }
}
