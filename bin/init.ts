import { draftDefinitions } from "../src/onboarding/draft/draft.js";
import { loadConfig, withCore } from "./setup.js";

export async function init(): Promise<void> {
  // `mango init > mango.yml` has emptied the file by now.
  await withCore(
    await loadConfig({ allowsEmptyDefinitions: true }),
    { withoutModel: true },
    async ({ database }) => {
      process.stdout.write(await draftDefinitions(database));
    },
  );
}
