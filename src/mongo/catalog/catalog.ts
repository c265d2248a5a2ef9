import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { MangoError } from "../../base/errors.js";
import { type Definitions, NO_DEFINITIONS } from "../../definitions/definitions.js";
import { type Hide, identityOf } from "../../tools/context.js";
import type { Databases } from "../driver/databases.js";
import { PROBE_MS } from "../driver/probe.js";
import { Visibility } from "../visibility/visibility.js";
import { Background } from "./listing/background.js";
import { Listings } from "./listing/listings.js";
import { Schemas } from "./schemas.js";
import { type PermittedRows, VisibleReader } from "./visible-reader.js";

/** Each person may have a policy of their own. */
const MAX_READERS = 1000;

export interface CatalogOptions {
  definitions?: Definitions;
  logger?: Logger;
  permittedRows?: PermittedRows;
  /** Refuses a query that would scan all of a collection with more documents than this. */
  scanDocuments?: number;
  probeTimeoutMs?: number;
}

/** What is known of the databases, whole. It is read only through `under`, which applies a policy. */
export class Catalog {
  readonly #background: Background;
  readonly #listings: Listings;
  readonly #schemas: Schemas;
  readonly #readers = new LRUCache<string, VisibleReader>({ max: MAX_READERS });

  /** It takes over what `earlier` knows of the same databases, and the two close together. */
  constructor(
    readonly databases: Databases,
    private readonly options: CatalogOptions = {},
    earlier?: Catalog,
  ) {
    this.#background = earlier ? earlier.#background : new Background();
    this.#listings = earlier ? earlier.#listings : new Listings(databases, this.#background);
    this.#schemas = earlier ? earlier.#schemas.unfiltered() : new Schemas(this.#listings, this.#background);
  }

  /** Policies that hide the same data get one reader. Askers share it, so it keeps the attributes of none. */
  under({ me: _asker, ...hide }: Hide): VisibleReader {
    const key = identityOf(hide);
    let reader = this.#readers.get(key);
    if (!reader) {
      const { definitions = NO_DEFINITIONS, permittedRows, scanDocuments } = this.options;
      const { main, others } = this.databases;
      const databases = { main: main.name, others: others.map(({ name }) => name) };
      reader = new VisibleReader(new Visibility(hide, { databases, definitions }), {
        databases: this.databases,
        listings: this.#listings,
        schemas: this.#schemas,
        permittedRows,
        logger: this.options.logger,
        scanDocuments,
        probeTimeoutMs: this.options.probeTimeoutMs ?? PROBE_MS,
        whole: () => this.under({ secrets: false }),
      });
      this.#readers.set(key, reader);
    }
    return reader;
  }

  /** For start-up: throws for a name that could mean two collections. */
  async check(): Promise<void> {
    const ambiguous = await this.#listings.firstAmbiguous();
    if (ambiguous) throw new MangoError(this.#listings.ambiguity(ambiguous));
  }

  /** Stops background work. */
  close(): Promise<void> {
    return this.#background.close();
  }
}
