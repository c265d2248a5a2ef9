import type { Definitions } from "../definitions/definitions.js";
import type { UpgradeStep } from "../store/upgrade.js";
import type { Baseline, Lesson } from "./entry.js";
import { factsBehind, meaningOf } from "./meaning.js";
import { type Obstacle, obstacleText } from "./obstacle.js";
import { likelySeenTerms } from "./terms.js";

/** A lesson of format 1 or 2. The first stored an obstacle as its sentence, and the second kept those. */
type OldLesson = Omit<Lesson, "obstacle"> & { obstacle?: Obstacle | string | undefined };

/** Definitions that always gave a query a hash. If it has none, they came after its approval. */
const ALWAYS_HASHED = new Set(["metric", "default", "inherit", "segment", "expression", "rollup"]);

export const MEMORY_UPGRADES: UpgradeStep[] = [
  {
    to: 3,
    convert: {
      filter: { kind: "example" },
      update: (old: OldLesson) => ({ $set: { obstacle: upgradedObstacle(old), isMeaningPending: true } }),
    },
  },
];

export const PENDING_MEANING = {
  filter: { isMeaningPending: true },
  update: (definitions: Definitions) => (old: OldLesson) => {
    const $set = upgradedBaseline(old, definitions);
    return { $set, $unset: { isMeaningPending: true, ...(!$set.meaning && { meaning: true }) } };
  },
};

/** A line of an export, in today's shape. */
export function upgradedExport(record: Pick<OldLesson, "obstacle">): object {
  return { ...record, obstacle: upgradedObstacle(record) };
}

/** What an example that was exported in this format takes from today's definitions. */
export function baselineAsOf(format: number, lesson: Lesson, definitions: Definitions): Baseline {
  return format < 3 ? upgradedBaseline(lesson, definitions) : {};
}

/** For the lesson that a turn keeps until someone votes. */
export function upgradedLesson(lesson: OldLesson, definitions: Definitions): Lesson {
  return { ...lesson, obstacle: upgradedObstacle(lesson), ...upgradedBaseline(lesson, definitions) };
}

function upgradedObstacle({ obstacle }: Pick<OldLesson, "obstacle">): Obstacle | undefined {
  if (typeof obstacle !== "string") return obstacle;
  return obstacle === obstacleText({ code: "history" })
    ? { code: "history" }
    : { code: "recorded", detail: obstacle };
}

/** The old hash was of compiled queries, so that of the definitions in force takes its place. */
function upgradedBaseline(lesson: OldLesson, definitions: Definitions): Baseline {
  const { calls, meaning } = lesson;
  const wasRedefined = !meaning && factsBehind(calls, definitions).some(([kind]) => ALWAYS_HASHED.has(kind));
  return {
    meaning: wasRedefined ? undefined : meaningOf(calls, definitions),
    terms: likelySeenTerms(lesson, definitions),
  };
}
