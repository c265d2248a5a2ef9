import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { isWithin } from "../../base/paths.js";
import { isExclusion, WHOLE_DOCUMENT } from "../language/stage-facts.js";
import { partsOf } from "../language/stages.js";
import { isIndex, listOf } from "../language/values.js";

/** After one of these, a document holds only what the stage named. */
const REBUILDS = new Set(
  "$group $count $sortByCount $bucket $bucketAuto $replaceRoot $replaceWith".split(" "),
);
const NAMES_NO_FIELD = new Set(["$limit", "$skip", "$sample", "$unset", "$unionWith", "$count"]);
/** These reach fields without naming them as paths. */
const REFLECTION = new Set(["$redact", "$jsonSchema", "$getField"]);

/**
 * The top-level fields that the stages use of the documents at `place`, which is empty for the pipeline's own.
 * Undefined if they may use any. It errs towards that, since a field left out would read as missing.
 */
export function usedFields(stages: Document[], place: string): string[] | undefined {
  const uses = new Uses([place]);
  return uses.follow(stages) && !uses.isWhole ? [...uses.fields] : undefined;
}

class Uses {
  readonly fields = new Set<string>();
  isWhole = false;

  constructor(private places: string[]) {}

  /** Notes what each stage uses. False if the documents are still there after the last. */
  follow(stages: Document[]): boolean {
    for (const stage of stages) {
      const [name, argument] = partsOf(stage);
      const options = argument as Document;
      if (name === "$facet") {
        const places = this.places;
        return Object.values(options).every((branch: Document[]) => {
          this.places = places;
          return this.follow(branch);
        });
      }
      const drops = name === "$unset" || (name === "$project" && isExclusion(options));
      if (drops)
        this.#drop(
          name === "$unset" ? listOf(argument) : Object.keys(options).filter((key) => !options[key]),
        );
      else if (name === "$unwind") this.#reach(String(options.path ?? argument).slice(1));
      else if (name === "$match") this.#filter(options);
      else if (name === "$set" || name === "$addFields") this.#set(options);
      else if (name === "$project" || name === "$group") this.#outputs(options);
      else if (name === "$lookup") this.#scan([options.localField, options.let, options.as]);
      else if (!NAMES_NO_FIELD.has(name)) this.#scan(stage);
      if (REBUILDS.has(name) || (name === "$project" && !drops) || this.places.length === 0) {
        // A projection keeps the id unasked.
        if (name === "$project") this.#use("_id");
        return true;
      }
    }
    return false;
  }

  #drop(paths: unknown[]): void {
    this.places = this.places.filter((place) => !paths.includes(place));
  }

  /** Counting the documents, or asking whether there are any, uses no field. */
  #filter(filter: Document): void {
    for (const [path, condition] of Object.entries(filter)) {
      const asksForAny = (value: unknown, operator = "$eq"): boolean =>
        isDocument(value)
          ? Object.entries(value).every(([key, operand]) => key.startsWith("$") && asksForAny(operand, key))
          : /^\$(size|exists)$/.test(operator) ||
            value === null ||
            (Array.isArray(value) && value.length === 0);
      const isEmptyDocument = JSON.stringify(condition).includes("{}");
      if (!isEmptyDocument && !path.startsWith("$") && asksForAny(condition)) this.#reach(path);
      else this.#scan({ [path]: condition });
    }
  }

  /** `{account: {$first: "$account"}}` gives the documents another place, and uses no field. */
  #set(fields: Document): void {
    const added: string[] = [];
    for (const [path, expression] of Object.entries(fields)) {
      const { $first, $last, $arrayElemAt }: Document = isDocument(expression) ? expression : {};
      const [array, position] = listOf($arrayElemAt);
      const source: unknown = $first ?? $last ?? (typeof position === "number" ? array : expression);
      const isMove = !path.includes(".") && this.places.some((place) => place && source === `$${place}`);
      if (isMove) added.push(path);
      else this.#outputs({ [path]: expression });
    }
    this.#drop(Object.keys(fields).filter((path) => isComputed(fields[path])));
    this.places = [...this.places, ...added];
  }

  /** A field that is given a new value is written, and not read. */
  #outputs(fields: Document): void {
    for (const [path, value] of Object.entries(fields))
      this.#scan(isComputed(value) && !path.includes(".") ? value : { [path]: value });
  }

  /** Takes every key and every text for a path, since which of them are depends on the operator. */
  #scan(value: unknown): void {
    if (typeof value === "string") {
      if (WHOLE_DOCUMENT.test(value)) this.isWhole = true;
      else this.#use(value.replace(/^\$/, ""));
    } else if (Array.isArray(value)) {
      for (const item of value) this.#scan(item);
    } else if (isDocument(value) || value instanceof Map) {
      for (const [key, item] of value instanceof Map ? value : Object.entries(value)) {
        if (REFLECTION.has(key)) this.isWhole = true;
        this.#use(key);
        if (key === "$size" && typeof item === "string" && !item.startsWith("$$")) this.#reach(item.slice(1));
        else this.#scan(item);
      }
    }
  }

  #use(path: string): void {
    const isDocuments = (place: string): boolean =>
      isWithin(place, path) || (isWithin(path, place) && segmentsBelow(place, path).every(isIndex));
    if (this.places.some((place) => place && isDocuments(place))) this.isWhole = true;
    this.#reach(path);
  }

  #reach(path: string): void {
    for (const place of this.places.filter((outer) => !outer || isWithin(path, outer))) {
      // A number may be a position in the list of documents, or a field of theirs.
      const [first, second] = segmentsBelow(place, path);
      const names = first && isIndex(first) ? [first, second] : [first];
      for (const name of names) if (name && !/^\$|\0/.test(name)) this.fields.add(name);
    }
  }
}

/** Whether it replaces a field. A flag keeps one, and a plain document is merged into it. */
function isComputed(value: unknown): boolean {
  return (
    typeof value === "string" || (isDocument(value) && Object.keys(value).some((key) => key.startsWith("$")))
  );
}

function segmentsBelow(place: string, path: string): string[] {
  return path.split(".").slice(place ? place.split(".").length : 0);
}
