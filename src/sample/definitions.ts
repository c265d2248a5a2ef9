import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const [inSource, inBuild] = ["../..", "../../.."].map((root) =>
  fileURLToPath(new URL(`${root}/examples/mango.yml`, import.meta.url)),
) as [string, string];

/** The sample shop's definitions. The build lies one folder deeper than the source. */
export const SAMPLE_DEFINITIONS_FILE = existsSync(inSource) ? inSource : inBuild;
