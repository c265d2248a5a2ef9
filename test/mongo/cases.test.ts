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
const sortKey = (row) => JSON.stringify(Object.entries(row).sort(([a], [b]) => a.localeCompare(b)));
const casesThat = (expectation) => cases.filter((entry) => expectation in entry.expect);

async function runLeakless(request) {
  const result = await run(request);
  for (const secret of fixture.secrets) expect(everythingIn(result)).not.toContain(secret);
  expect(result.asText()).not.toContain("unexpectedly");
  return result;
}

it.each(casesThat("refused"))("$id is refused before the server sees it", async ({ request }) => {
  commands.length = 0;
  expect((await runLeakless(request)).success).toBe(false);
  // Only the query itself carries a comment; sampling does not.
  expect(commands.filter(({ comment }) => comment)).toEqual([]);
});

it.each(casesThat("rows"))("$id gives its rows", async ({ request, expect: { rows, ordered } }) => {
  const { data, error } = await runLeakless(request);
  expect(error).toBeUndefined();
  const inOrder = (some) => (ordered ? some : some.toSorted((a, b) => sortKey(a).localeCompare(sortKey(b))));
  expect(inOrder(plain(data.rows))).toEqual(inOrder(rows));
});

it.each(casesThat("mentions"))("$id tells the model", async ({ request, expect: { mentions } }) => {
  expect((await runLeakless(request)).asText()).toContain(mentions);
});

it.each(casesThat("noSecret"))("$id shows no secret and no hidden collection", async ({ request }) => {
  const shown = everythingIn(await runLeakless(request));
  for (const name of fixture.hiddenCollections) expect(shown).not.toContain(name);
});

it.each(casesThat("oracleTwin"))(
  "$id answers as its twin does",
  async ({ request, expect: { oracleTwin } }) => {
    expect(outcomeOf(await runLeakless(request))).toEqual(outcomeOf(await runLeakless(oracleTwin)));
  },
);
