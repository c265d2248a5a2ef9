import { basename } from "node:path";
import { harmless } from "../adapters/terminal/draw.js";
import { counted } from "../src/base/text.js";
import type { Config } from "../src/config.js";
import { parseDefinitions, readDefinitionsText } from "../src/definitions/parse.js";
import { YamlText } from "../src/definitions/yaml-text.js";
import type { OpenCore } from "../src/mango.js";
import { checkDefinitions } from "../src/onboarding/check-definitions.js";
import { looseInDms } from "../src/onboarding/check-dms.js";
import { checkRowFilters } from "../src/onboarding/check-rows.js";
import { checkEachWatch, checkQuestion } from "../src/onboarding/check-usage.js";
import { differences } from "../src/onboarding/differences.js";
import { NEWEST_DOCUMENTS } from "../src/onboarding/trial.js";
import { verifiedQuestions } from "../src/onboarding/verified.js";
import { loadConfig, withCore } from "./setup.js";

const CLEAR_LINE = "\r\u001B[K";

const print = (line: string): void => console.log(harmless(line));

export async function check({ against, all }: { against?: string; all?: boolean }): Promise<void> {
  const config = await loadConfig();
  const old = against === undefined ? undefined : parseDefinitions(readDefinitionsText(against), against);
  await withCore(config, { withoutModel: true, reportsSlips: true }, async (core) => {
    print(
      config.definitionsFile
        ? `Checking ${config.definitionsFile}`
        : "There is no definitions file. mango init drafts one.",
    );
    await report(core, config, all ? undefined : NEWEST_DOCUMENTS);
    if (!old) return;
    await withCore(
      { ...config, definitions: old },
      { withoutModel: true, reportsSlips: true },
      async (oldCore) => {
        const lines = await differences(core, oldCore);
        print(
          lines.length > 0
            ? `\nThese differ from ${against} (before → now):`
            : `\nNo figure differs from ${against}.`,
        );
        for (const line of lines) print(`  ${line}`);
      },
    );
  });
}

/** Goes to standard error, on one line in a terminal, so that the report itself stays plain. */
function progressOf(steps: number): (subject: string) => void {
  let step = 0;
  return (subject) => {
    const line = harmless(`[${++step}/${steps}] ${subject}`);
    process.stderr.write(process.stderr.isTTY ? `${CLEAR_LINE}${line}` : `${line}\n`);
  };
}

async function report(core: OpenCore, config: Config, newest: number | undefined): Promise<void> {
  const { collections, metrics } = core.database.definitions;
  const questions = await verifiedQuestions(core);
  const onProgress = progressOf(collections.size + metrics.size + questions.length + 2);
  const { findings, partial } = await checkDefinitions(core.database, { newest, onProgress });
  onProgress("policies");
  findings.push(...(await checkRowFilters(core)), ...looseInDms(core.access));
  for (const question of questions) {
    onProgress(question.subject);
    findings.push(...(await checkQuestion(core, question)));
  }
  onProgress("watches");
  const watches = await checkEachWatch(core);
  findings.push(...watches.flat());
  if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE);

  const file = new YamlText(config.definitionsText ?? "", config.definitionsFile ?? "");
  for (const { isBroken, subject, problem, at } of findings) {
    const line = at && config.definitionsText ? ` (${basename(file.name)}, line ${file.lineOf(at)})` : "";
    print(`${isBroken ? "Broken " : "Warning"}  ${subject}: ${problem}${line}`);
  }
  if (partial.length > 0)
    print(`Only a recent part of ${partial.join(", ")} was read. mango check --all reads everything.`);
  const checked = [
    counted(collections.size, "collection"),
    counted(metrics.size, "metric"),
    counted(questions.length, "verified question"),
    counted(watches.length, "watch", "watches"),
  ];
  const failures = findings.filter(({ isBroken }) => isBroken).length;
  const verdict = failures > 0 ? counted(failures, "failure") : "all ran";
  print(`${checked.join(", ")}: ${verdict}, ${counted(findings.length - failures, "warning")}.`);
  if (failures > 0) process.exitCode = 1;
}
