import type { Definitions } from "../../definitions/definitions.js";
import { upgradedLesson } from "../../memory/upgrades.js";
import type { UpgradeStep } from "../../store/upgrade.js";

export function turnUpgrades(definitions: Definitions): UpgradeStep[] {
  return [
    {
      to: 3,
      convert: {
        filter: { "outcome.lesson": { $type: "object" } },
        update: ({ outcome }) => ({
          $set: { "outcome.lesson": upgradedLesson(outcome.lesson, definitions) },
        }),
      },
    },
  ];
}
