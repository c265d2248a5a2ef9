import { draftDefinitions } from "../src/onboarding/draft.js";
import { loadConfig, withCore } from "./setup.js";

export async function init(): Promise<void> {
  await withCore(await loadConfig(), { withoutModel: true }, async ({ database }) => {
    process.stdout.write(await draftDefinitions(database));
  });
}
