import { BSON } from "mongodb";
import { beforeAll, expect, it } from "vitest";
import { cases, everythingIn, fixture, fixtureDb, fixtureHide, toolsOn, watched } from "./support.js";

let run;
let commands;
beforeAll(async () => {
  const watcher = watched(await fixtureDb());
  commands = watcher.commands;
  ({ run } = toolsOn(watcher.db, { hide: fixtureHide }));
});

const plain = (rows) => BSON.EJSON.serialize(rows, { relaxed: true });
const outcomeOf = (result) => (result.success ? plain(result.data.rows) : "refused");

it.each(cases.map((entry) => [entry.id, entry]))("%s", async (_id, { request, expect: wanted }) => {
  commands.length = 0;
  const result = await run(request);

  for (const secret of fixture.secrets) expect(everythingIn(result)).not.toContain(secret);
  expect(result.asText()).not.toContain("unexpectedly");
  if (wanted.refused) {
    expect(result.success).toBe(false);
    // Only the query itself carries a comment; sampling does not.
    expect(commands.filter(({ comment }) => comment)).toEqual([]);
  }
  if (wanted.rows) {
    expect(result.error).toBeUndefined();
    const rows = plain(result.data.rows);
    expect(rows).toHaveLength(wanted.rows.length);
    expect(rows).toEqual(wanted.ordered ? wanted.rows : expect.arrayContaining(wanted.rows));
  }
  if (wanted.mentions) expect(result.asText()).toContain(wanted.mentions);
  if (wanted.oracleTwin) expect(outcomeOf(await run(wanted.oracleTwin))).toEqual(outcomeOf(result));
});
