import type { Logger } from "pino";
import type { Access } from "./chat/access/access.js";
import { hideIn } from "./chat/access/policy.js";
import type { Database } from "./mongo/database.js";
import { lackingFields } from "./onboarding/check-fields.js";
import { lackingRowFields } from "./onboarding/check-rows.js";

/** Something that runs, but likely not as the operator meant. */
export interface Caution {
  subject: string;
  detail: string;
  fix: string;
}

/** Rules that match nothing, and what a row filter leaves open. It samples the data, so it can be slow. */
export async function cautionsOf({
  database,
  access,
}: {
  database: Database;
  access: Access;
}): Promise<Caution[]> {
  const channels = Object.entries(access.channels);
  const hides = [access.hide, ...channels.map(([, { hide, rows }]) => ({ ...hide, rows }))];
  const all = {
    collections: hides.flatMap(({ collections }) => collections),
    fields: hides.flatMap(({ fields }) => fields),
    rows: hides.flatMap(({ rows }) => rows),
  };
  const idle = Object.values(all).flat().length > 0 ? await database.idleGlobs(all) : [];
  return [
    ...idle.map((glob) => ({
      subject: "Hidden data",
      detail: `"${glob}" matches nothing that was sampled.`,
      fix: `Check its spelling${all.fields.includes(glob) ? ": a field is written collection.path" : ""}.`,
    })),
    ...(await readWhole(database, access)),
    ...(await lackingRowFields(database, access)).map(({ subject, problem }) => ({
      subject: "Row filters",
      detail: `${subject}: ${problem}`,
      fix: "Check its spelling in MANGO_CONFIG.",
    })),
    ...(await lackingFields(database)).map(({ subject, problem }) => ({
      subject: "Definitions",
      detail: `${subject}: ${problem}`,
      fix: "Run mango check for the whole file.",
    })),
  ];
}

async function readWhole(database: Database, access: Access): Promise<Caution[]> {
  const filtered = Object.entries(access.channels).filter(([, { rows }]) => rows.length > 0);
  const places = [
    ["The default policy", access.hide] as const,
    ...filtered.map(([id]) => [`Channel ${id}`, hideIn(access, id)] as const),
  ];
  const cautions: Caution[] = [];
  for (const [place, hide] of places) {
    const whole = await database.collectionsReadWhole(hide);
    if (whole.length === 0) continue;
    cautions.push({
      subject: "Row filters",
      detail: `${place} has row filters, but still reads these whole: ${whole.join(", ")}.`,
      fix: "Filter or hide any of them that it should not see.",
    });
  }
  return cautions;
}

/** Logs them in the background. */
export function logCautions(services: { database: Database; access: Access; logger: Logger }): void {
  const { logger } = services;
  cautionsOf(services).then(
    (cautions) => cautions.forEach(({ detail, fix }) => logger.warn(`${detail} ${fix}`)),
    (err: unknown) => logger.debug({ err }, "Could not check the rules against the data"),
  );
}
