import { createHash } from "node:crypto";
import type { Document } from "mongodb";

/** The body of a request that the loopback model received. */
export interface ModelRequest {
  tools: Document[];
  system: Document[];
  messages: { content: Document[] }[];
  cache_control?: object;
}

/** In the order that the prompt cache reads them. */
function blocksOf({ tools, system, messages }: ModelRequest): Document[] {
  return [...tools, ...system, ...messages.flatMap(({ content }) => content)];
}

function jsonOf(block: Document): string {
  return JSON.stringify({ ...block, cache_control: undefined });
}

/** The characters of the tools, instructions and messages, as JSON. */
export function sizeOf(request: ModelRequest): number {
  return blocksOf(request).map(jsonOf).join("").length;
}

/** The paths that a request lists for a collection. Undefined if it has no schema of it, or a cut one. */
export function pathsIn(request: ModelRequest, collection: string): string[] | undefined {
  const text = blocksOf(request)
    .map((block) => block.text ?? "")
    .join("\n");
  const schema = text.split(`\n## ${collection}\n`)[1]?.split(/\n(?:## |<\/)/)[0];
  if (schema === undefined || schema.includes("(more paths")) return undefined;
  return schema.split("\n").map((line) => line.split(" ")[0] as string);
}

/** The Messages API's prompt cache, without its expiry: a prefix is cached once it has ended at a breakpoint. */
export class PromptCache {
  readonly #prefixes = new Set<string>();

  /** Takes a request, and gives the characters of it that were not cached. */
  send(request: ModelRequest): number {
    const blocks = blocksOf(request);
    const hash = createHash("sha256");
    let uncached = 0;
    for (const block of blocks) {
      const json = jsonOf(block);
      const prefix = hash.update(json).copy().digest("base64");
      uncached = this.#prefixes.has(prefix) ? 0 : uncached + json.length;
      if (block.cache_control) this.#prefixes.add(prefix);
    }
    return uncached;
  }
}
