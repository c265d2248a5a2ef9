import type { Logger } from "pino";
import type { Access } from "./chat/access/access.js";
import type { Database } from "./mongo/database.js";
import { lackingFields } from "./onboarding/check-fields.js";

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
      fix: "Check its spelling: a field is written collection.path.",
    })),
    ...(await lackingFields(database)).map(({ subject, problem }) => ({
      subject: "Definitions",
      detail: `${subject}: ${problem}`,
      fix: "Run mango check for the whole file.",
    })),
  ];
}

/** Logs them in the background. */
export function logCautions(services: { database: Database; access: Access; logger: Logger }): void {
  const { logger } = services;
  cautionsOf(services).then(
    (cautions) => cautions.forEach(({ detail, fix }) => logger.warn(`${detail} ${fix}`)),
    (err: unknown) => logger.debug({ err }, "Could not check the rules against the data"),
  );
}
