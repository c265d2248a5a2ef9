import { MangoError } from "../base/errors.js";
import { quote } from "../base/text.js";
import type { Access } from "../chat/access/access.js";
import { type PolicyPlace, policyPlaces } from "../chat/access/policy.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { testsIn } from "../mongo/visibility/filter-tests.js";
import { slipText } from "../mongo/visibility/slip.js";
import { lackingIn } from "./check-fields.js";
import { broken, type Finding, warning } from "./finding.js";
import { runCalls, type Team } from "./verified.js";

const COUNT = { maxTimeMS: 30_000 };
const SLIP_FIX = 'Correct it or, if it is meant, list it under "confirmed" in MANGO_CONFIG.';

const subjectOf = ({ name }: PolicyPlace): string => `Policy of ${name}`;

/** For start-up: throws if a slip in a policy would show more than was meant. */
export async function refuseSlips(database: Database, access: Access): Promise<void> {
  const slips = await slipFindings(database, access, false);
  if (slips.length > 0)
    throw new MangoError(
      `${slips.map(({ subject, problem }) => `${subject}: ${problem}`).join(" ")} ${SLIP_FIX}`,
    );
}

/** A slip of the top level holds in every channel too, and is told only once. */
async function slipFindings(database: Database, access: Access, withNarrowing: boolean): Promise<Finding[]> {
  const findings = new Map<string, Finding>();
  for (const place of policyPlaces(access)) {
    const slips = await database.slips(place.hide, withNarrowing);
    for (const slip of slips.toSorted((a, b) => Number(b.showsMore) - Number(a.showsMore))) {
      const [finding, effect] = slip.showsMore ? [broken, "more"] : [warning, "less"];
      const problem = `${slipText(slip)} That would show ${effect} than was meant.`;
      if (!findings.has(problem)) findings.set(problem, finding(subjectOf(place), problem));
    }
  }
  return [...findings.values()];
}

/** The slips in the policies, what their row filters leave out, and the fields that those test and the data lacks. */
export async function policyFindings(database: Database, access: Access): Promise<Finding[]> {
  const findings = await slipFindings(database, access, true);
  for (const place of policyPlaces(access).filter(({ own }) => own.rows.length > 0)) {
    const rest = [
      ...(await leftOut(database, place)),
      ...(await plainly(() => lackingFields(database, place))),
    ];
    findings.push(...rest);
  }
  return findings;
}

/** As `policyFindings`, and whether each row filter can be applied. */
export async function checkRowFilters(team: Omit<Team, "memory">): Promise<Finding[]> {
  const { access, database } = team;
  const findings = await policyFindings(database, access);
  for (const place of policyPlaces(access).filter(({ own }) => own.rows.length > 0)) {
    const { own, hide } = place;
    for (const glob of await database.idleGlobs({ rows: own.rows })) {
      const finding = glob.includes("*") ? warning : broken;
      findings.push(
        finding(subjectOf(place), `${quote(glob)} matches no collection, so it filters nothing.`),
      );
    }
    for (const collection of await database.collectionNames(hide)) {
      if (!database.reader(hide).visibility.restrictsRows(collection)) continue;
      const calls = [{ tool: "run_mql", input: { operation: "find", collection, limit: 1 } }];
      const tables = await runCalls(team, { calls, hide }, new Date());
      if (typeof tables === "string") findings.push(broken(subjectOf(place), tables));
    }
  }
  return findings;
}

/** What a place's own `rows` hide without naming it, and the lines that open it. */
async function leftOut(database: Database, place: PolicyPlace): Promise<Finding[]> {
  const { hide, own } = place;
  const reader = database.reader({ ...hide, rows: own.rows });
  const [seen, otherwise] = await Promise.all(
    [own.rows, []].map((rows) => database.collectionNames({ ...hide, rows })),
  );
  const [plain, views]: [string[], string[]] = [[], []];
  for (const name of otherwise?.filter((each) => !seen?.includes(each)) ?? []) {
    const sources = (await reader.whole.outline(name))?.ruleNames.slice(1) ?? [];
    if (reader.visibility.rows.leavesOutView(name, sources)) views.push(name);
    else if (reader.visibility.rows.leavesOut(name)) plain.push(name);
  }
  const lines = plain.map((name) => `${JSON.stringify(name)}: {}`).join(", ");
  return [
    plain.length > 0 &&
      `No row filter reaches these, so they are hidden: ${plain.join(", ")}. To show them whole, add to its "rows": ${lines} (or "*": {} for all).`,
    views.length > 0 &&
      `These views read a filtered collection, so they are hidden: ${views.join(", ")}. To show one, give it a filter of its own in "rows".`,
  ].flatMap((problem) => (problem ? warning(subjectOf(place), problem) : []));
}

/** Under `$ne` or null, a field that no document has lets every row through. */
async function lackingFields(database: Database, place: PolicyPlace): Promise<Finding[]> {
  const reader = database.reader({ rows: place.own.rows, secrets: false });
  const findings: Finding[] = [];
  for (const collection of await reader.names()) {
    const paths = (reader.visibility.rows.ruleOf(collection)?.filters ?? [])
      .flatMap((filter) => testsIn(filter, database.definitions.collections.get(collection)))
      .map(({ path }) => path);
    const lacking = paths.length > 0 ? await lackingIn(database, collection, new Set(paths)) : [];
    if (lacking.length === 0) continue;
    const counts = await Promise.all(
      [reader, reader.whole].map((each) => each.count(collection, COUNT).catch(() => NaN)),
    );
    for (const { subject: field, problem } of lacking) {
      const text = `${field}: ${problem}`;
      findings.push(
        counts[0] === counts[1]
          ? broken(subjectOf(place), `${text} The filter lets every row through.`)
          : warning(subjectOf(place), text),
      );
    }
  }
  return findings;
}
