import { attributesIn } from "../../base/attributes.js";
import { SHARED } from "../../memory/entry.js";
import { offeredMetrics } from "../../metrics/offered.js";
import type { Database } from "../../mongo/database.js";
import type { Access } from "./access.js";
import { groupsOf } from "./members.js";
import type { Asker, Policy } from "./policy.js";

const MOST_NAMES = 40;

function listed(names: string[]): string {
  const more = names.length > MOST_NAMES ? [`${names.length - MOST_NAMES} more`] : [];
  return [...names.slice(0, MOST_NAMES), ...more].join(", ") || "none";
}

/** What applies to one person in one place, as headings with their text. It names nothing that is hidden from them. */
export async function describePolicy(
  { access, database }: { access: Access; database: Database },
  { hide, scope, canTeach }: Policy,
  asker?: Asker,
): Promise<[heading: string, text: string][]> {
  const names = await database.collectionNames(hide);
  const reader = database.reader(hide);
  const attributes = Object.entries(hide.me ?? {}).map(
    ([name, value]) => `${name}: ${JSON.stringify(value)}`,
  );
  const limits: string[] = [];
  for (const name of names) {
    const rule = reader.visibility.rows.ruleOf(name);
    const outline = rule && (await reader.outline(name));
    if (!rule || !outline) continue;
    const own = rule.filters.map((filter) =>
      outline.readsHidden({ filter }) ? "a filter that is not spelt out here" : JSON.stringify(filter),
    );
    const inherited = rule.parents.length > 0 ? ["those that refer to a row which may be seen"] : [];
    limits.push(`${name}: ${[...own, ...inherited].join(" and ")}`);
  }
  const lacking = (hide.rows ?? []).flatMap(({ filter, me = {} }) =>
    attributesIn(filter).filter((name) => !Object.hasOwn(me, name)),
  );
  const groups = asker ? groupsOf(access, asker.user) : [];
  const revealing = groups.filter(
    (name) => Object.values(access.groups[name]?.reveal ?? {}).flat().length > 0,
  );
  const lines: [string, string | false][] = [
    ["Groups", listed(groups)],
    ["Attributes", listed(attributes)],
    [
      "Missing",
      lacking.length > 0 && `${listed([...new Set(lacking)])}, so the rows that need it are refused`,
    ],
    ["Collections", listed(names)],
    ["Rows", limits.join("; ") || "all"],
    [
      "Fields",
      hide.fields?.length ? "some are hidden" : hide.secrets === false ? "all" : "all but credentials",
    ],
    ["Metrics", listed((await offeredMetrics(database, hide)).map(({ name }) => name))],
    ["Only in DMs", revealing.length > 0 && `what ${listed(revealing)} reveals`],
    ["Teaching", !canTeach ? "no" : scope.write === SHARED ? "for the whole team" : "for this place only"],
  ];
  return lines.flatMap(([heading, text]) => (text ? [[heading, text] as [string, string]] : []));
}
