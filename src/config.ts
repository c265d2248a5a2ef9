import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { noCase } from "change-case";
import type { JSONVisitor } from "jsonc-parser";
import { z } from "zod";
import { describeIssues, MangoError } from "./base/errors.js";
import { MAX_LEVELS, TOO_DEEP } from "./base/nesting.js";
import { readText } from "./base/records.js";
import { quote } from "./base/text.js";
import { type Access, accessSchema, idleReveals } from "./chat/access/access.js";
import { type Definitions, NO_DEFINITIONS } from "./definitions/definitions.js";
import { parseDefinitions, parseFile, readDefinitionsText } from "./definitions/parse.js";
import { globsOf } from "./mongo/visibility/hide-list.js";
import { SAMPLE_DEFINITIONS_FILE } from "./sample/definitions.js";
import { type Environment, type OtherDatabase, readSettings, type Settings } from "./settings.js";
import type { Hide } from "./tools/context.js";

const DEFINITIONS_FILE = "mango.yml";

export interface Config {
  settings: Settings;
  others: OtherDatabase[];
  definitions: Definitions;
  /** Where the definitions came from, if there are any. */
  definitionsFile: string | undefined;
  definitionsText: string | undefined;
  /** Where the file is looked for, in order. */
  definitionsPaths: string[];
  access: Access;
}

/** The settings, and the files that they name. `hide` overrides the two `MANGO_HIDE_` settings. */
export async function readConfig(
  environment: Environment,
  hide: Hide = {},
  { allowsEmptyDefinitions = false } = {},
): Promise<Config> {
  const { settings, others } = readSettings(environment);
  const {
    collections = settings.MANGO_HIDE_COLLECTIONS,
    fields = settings.MANGO_HIDE_FIELDS,
    secrets,
    rows = [],
  } = checkedHide(hide);
  const access = await readAccess(settings.MANGO_CONFIG);
  access.hide.collections.push(...collections);
  access.hide.fields.push(...fields);
  access.hide.rows.push(...rows);
  access.hide.secrets = secrets ?? access.hide.secrets;
  const idle = idleReveals(access);
  if (idle.length > 0)
    throw new MangoError(`Check MANGO_CONFIG (${settings.MANGO_CONFIG}): ${idle.join("; ")}.`);
  const paths = settings.MANGO_DEFINITIONS
    ? [settings.MANGO_DEFINITIONS]
    : [DEFINITIONS_FILE, ...(settings.MONGODB_URI ? [] : [SAMPLE_DEFINITIONS_FILE])];
  const definitionsFile = settings.MANGO_DEFINITIONS ?? paths.find(existsSync);
  const definitionsText = definitionsFile && readDefinitionsText(definitionsFile);
  const parse = allowsEmptyDefinitions ? parseDefinitions : parseFile;
  const definitions = definitionsFile ? parse(definitionsText ?? "", definitionsFile) : NO_DEFINITIONS;
  // A program may change its working folder later.
  const definitionsPaths = paths.map((path) => resolve(path));
  return { settings, others, access, definitions, definitionsFile, definitionsText, definitionsPaths };
}

/** A program's `hide` is checked too, since one of the wrong shape would hide nothing. */
export function checkedHide(hide: unknown): Hide {
  const globs = z.array(z.string()).transform(globsOf);
  const rowFilter = z.strictObject({
    collections: z.string().min(1),
    filter: z.record(z.string(), z.unknown()),
  });
  const parsed = z
    .strictObject({ collections: globs, fields: globs, secrets: z.boolean(), rows: z.array(rowFilter) })
    .partial()
    .safeParse(hide);
  if (!parsed.success) throw new MangoError(`Check the option "hide": ${describeIssues(parsed.error)}.`);
  return parsed.data;
}

async function readAccess(path: string | undefined): Promise<Access> {
  if (!path) return accessSchema.parse({});
  const text = await readText(path);
  const refusal = (cause: string): MangoError =>
    new MangoError(`Check MANGO_CONFIG (${path}): ${cause.replaceAll(/\s+/g, " ")}.`);
  const fault = await faultIn(text);
  if (fault) throw refusal(fault);
  const parsed = accessSchema.safeParse(JSON.parse(text));
  if (!parsed.success) throw refusal(describeIssues(parsed.error));
  return parsed.data;
}

/** `JSON.parse` keeps only the last of two equal keys, and would drop the first one's rules in silence. */
async function faultIn(json: string): Promise<string | undefined> {
  const { visit, printParseErrorCode } = await import("jsonc-parser");
  const keys: Set<string>[] = [];
  let fault: string | undefined;
  const begin = (): void => {
    if (keys.push(new Set()) > MAX_LEVELS) throw new MangoError(`MANGO_CONFIG is ${TOO_DEEP}.`);
  };
  const visitor: JSONVisitor = {
    onObjectBegin: begin,
    onArrayBegin: begin,
    onArrayEnd: () => void keys.pop(),
    onObjectEnd: () => void keys.pop(),
    onObjectProperty(key, _offset, _length, line) {
      if (keys.at(-1)?.has(key.trim()))
        fault ??= `${quote(key)} is written twice, the second time on line ${line + 1}; merge the two`;
      keys.at(-1)?.add(key.trim());
    },
    onError(code, _offset, _length, line, column) {
      fault ??= `it is not valid JSON (${noCase(printParseErrorCode(code))} on line ${line + 1}, column ${column + 1})`;
    },
  };
  visit(json, visitor, { disallowComments: true });
  return fault;
}
