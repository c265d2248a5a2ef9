import { harmless } from "../adapters/terminal/draw.js";
import type { Finding } from "../src/chat/port/platform.js";
import { checkDatabases } from "./doctor/databases.js";
import { failed, ok } from "./doctor/findings.js";
import { checkUserGroups } from "./doctor/groups.js";
import { checkModel, checkWeb } from "./doctor/services.js";
import { configuredPlatforms } from "./platforms.js";
import { loadConfig, withCore } from "./setup.js";

const MARKS = { ok: "✓", warning: "!", failed: "✗" };

export async function doctor(): Promise<void> {
  const config = await loadConfig().catch((error: unknown) => {
    report([
      failed(
        "Settings",
        error,
        "Correct it in the environment, .env or the file named, then run mango doctor again.",
      ),
    ]);
  });
  if (!config) return;
  report([ok("Settings", "They are valid.")]);

  const { settings } = config;
  const platforms = configuredPlatforms(settings);
  const checks = [
    checkDatabases(config, (use) => withCore(config, { withoutModel: true, reportsSlips: true }, use)),
    checkModel(settings),
    ...platforms.map((platform) => platform.check()),
    checkUserGroups(config.access, platforms.find(({ name }) => name === "slack")?.open),
    checkWeb(settings),
  ];
  for (const check of checks) report(await check);
}

function report(findings: Finding[]): void {
  for (const { subject, state, detail, fix } of findings) {
    console.log(harmless(`${MARKS[state]} ${subject}: ${detail}${fix ? `\n  Fix: ${fix}` : ""}`));
    if (state === "failed") process.exitCode = 1;
  }
}
