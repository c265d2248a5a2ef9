import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { MangoError, messageOf } from "../src/base/errors.js";
import { ToolRegistry } from "../src/tools/registry.js";
import type { Tool } from "../src/tools/tool.js";

/** The tools that a module exports by default. Any fault is reported with the file's name. */
export async function loadTools(file: string): Promise<Tool[]> {
  try {
    if (!existsSync(file)) throw new Error("there is no such file");
    const { default: tools } = (await import(pathToFileURL(file).href)) as { default?: unknown };
    if (!Array.isArray(tools)) throw new Error("its default export must be an array of tools");
    return new ToolRegistry().addMany(tools as Tool[]).list();
  } catch (cause) {
    throw new MangoError(`Cannot load the tools in ${file}: ${messageOf(cause)}`, { cause });
  }
}
