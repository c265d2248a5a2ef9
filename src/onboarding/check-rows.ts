import { quote } from "../base/text.js";
import type { Access } from "../chat/access/access.js";
import { hideIn } from "../chat/access/policy.js";
import { pathsTestedBy, storedPlaces } from "../metrics/measures.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import type { Hide, RowFilter } from "../tools/context.js";
import { broken, type Finding, lackingIn, warning } from "./check-fields.js";
import { runCalls, type Team } from "./verified.js";

const COUNT = { maxTimeMS: 30_000 };

/** Each place, with the row filters that were written for it and its whole policy. */
function placesOf(access: Access): { subject: string; own: RowFilter[]; hide: Hide }[] {
  return [
    { subject: "rows of every channel", own: access.hide.rows, hide: access.hide },
    ...Object.entries(access.channels).map(([id, { rows }]) => ({
      subject: `rows of channel ${id}`,
      own: rows,
      hide: hideIn(access, id),
    })),
  ];
}

/** Whether each row filter can be applied, and which collections a place with row filters still reads whole. */
export async function checkRowFilters(team: Omit<Team, "memory">): Promise<Finding[]> {
  const { access, database } = team;
  const findings = await lackingRowFields(database, access);
  for (const { subject, own, hide } of placesOf(access)) {
    if (!hide.rows?.length) continue;
    for (const glob of await database.idleGlobs({ rows: own })) {
      findings.push(broken(subject, `${quote(glob)} matches no collection, so it filters nothing.`));
    }
    const whole = await database.collectionsReadWhole(hide);
    for (const collection of await database.collectionNames(hide)) {
      if (whole.includes(collection)) continue;
      const calls = [{ tool: "run_mql", input: { operation: "find", collection, limit: 1 } }];
      const tables = await runCalls(team, { calls, hide }, new Date());
      if (typeof tables === "string") findings.push(broken(subject, tables));
    }
    if (whole.length > 0) findings.push(warning(subject, `These are still read whole: ${whole.join(", ")}.`));
  }
  return findings;
}

/** The fields that row filters test and the data lacks. Under `$ne` or null, such a field lets every row through. */
export function lackingRowFields(database: Database, access: Access): Promise<Finding[]> {
  const { definitions } = database;
  return plainly(async () => {
    const findings: Finding[] = [];
    for (const { subject, own } of placesOf(access).filter((place) => place.own.length > 0)) {
      const reader = database.reader({ rows: own, secrets: false });
      for (const collection of await reader.names()) {
        const paths = reader.visibility
          .rowFiltersOf(collection)
          .flatMap((filter) => pathsTestedBy(filter, collection, definitions))
          .flatMap((path) => storedPlaces({ collection, path }, definitions))
          .map(({ path }) => path);
        const lacking = paths.length > 0 ? await lackingIn(database, collection, new Set(paths)) : [];
        if (lacking.length === 0) continue;
        const counts = await Promise.all(
          [reader, reader.whole].map((each) => each.count(collection, COUNT).catch(() => NaN)),
        );
        const isOpen = counts[0] === counts[1];
        for (const { subject: field, problem } of lacking) {
          const text = `${field}: ${problem}`;
          findings.push(
            isOpen ? broken(subject, `${text} The filter lets every row through.`) : warning(subject, text),
          );
        }
      }
    }
    return findings;
  });
}
