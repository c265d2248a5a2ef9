import { harmless } from "../adapters/terminal/draw.js";
import { parseDefinitions, readDefinitionsText } from "../src/definitions/parse.js";
import type { OpenCore } from "../src/mango.js";
import { checkDefinitions } from "../src/onboarding/check-definitions.js";
import { checkRowFilters } from "../src/onboarding/check-rows.js";
import { checkEachWatch, checkQuestion } from "../src/onboarding/check-usage.js";
import { differences } from "../src/onboarding/differences.js";
import { verifiedQuestions } from "../src/onboarding/verified.js";
import { loadConfig, withCore } from "./setup.js";

const print = (line: string): void => console.log(harmless(line));
const counted = (count: number, one: string, many = `${one}s`): string =>
  `${count} ${count === 1 ? one : many}`;

export async function check({ against }: { against?: string }): Promise<void> {
  const config = await loadConfig();
  const old = against === undefined ? undefined : parseDefinitions(readDefinitionsText(against), against);
  await withCore(config, { withoutModel: true, reportsSlips: true }, async (core) => {
    print(
      config.definitionsFile
        ? `Checking ${config.definitionsFile}`
        : "There is no definitions file. mango init drafts one.",
    );
    await report(core);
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

async function report(core: OpenCore): Promise<void> {
  const findings = [...(await checkDefinitions(core)), ...(await checkRowFilters(core))];
  const questions = await verifiedQuestions(core);
  for (const question of questions) findings.push(...(await checkQuestion(core, question)));
  const watches = await checkEachWatch(core);
  findings.push(...watches.flat());

  for (const { isBroken, subject, problem } of findings)
    print(`${isBroken ? "Broken " : "Warning"}  ${subject}: ${problem}`);
  const { collections, metrics } = core.database.definitions;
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
