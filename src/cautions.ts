import type { Logger } from "pino";
import type { Access } from "./chat/access/access.js";
import { policyPlaces } from "./chat/access/policy.js";
import type { Database } from "./mongo/database.js";
import { lackingFields } from "./onboarding/check-fields.js";
import { policyFindings } from "./onboarding/check-rows.js";

/** Something that runs, but likely not as the operator meant. */
export interface Caution {
  subject: string;
  detail: string;
  fix: string;
}

/** Rules that match nothing, and what a row filter leaves out. It samples the data, so it can be slow. */
export async function cautionsOf({
  database,
  access,
}: {
  database: Database;
  access: Access;
}): Promise<Caution[]> {
  const hides = policyPlaces(access).map(({ own }) => own);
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
    ...(await policyFindings(database, access)).map(({ subject, problem }) => ({
      subject: "Policies",
      detail: `${subject}: ${problem}`,
      fix: "See docs/masking.md.",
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
