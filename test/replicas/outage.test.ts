import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { resultsOf, says, showsCount } from "../support/model.js";
import { startMortalMongod } from "./fleet.js";
import { testFleet } from "./support.js";

/** Longer than the lease, and than the driver's own wait for a server. */
const OUTAGE_MS = 2_500;

it.each(["data", "state"])("outlasts a restart of the %s database in mid-turn", async (which) => {
  const mongod = await startMortalMongod();
  onTestFinished(mongod.stop);
  const uri = `${mongod.uri}${which}?serverSelectionTimeoutMS=1000&heartbeatFrequencyMS=500`;
  const { chat, model, replica, heldStep } = await testFleet("slack", { [`${which}Uri`]: uri });
  const running = await replica();
  const step = heldStep();
  const question = chat.mention("How many orders?");
  await step.reached;
  model.always((request) => says(resultsOf(request).some((each) => each.is_error) ? "It failed." : "Done."));

  await mongod.down();
  step.give(showsCount("orders"));
  const during = chat.mention("Anyone there?");
  await sleep(OUTAGE_MS);
  await mongod.up();

  expect((await chat.answerTo(question)).text).toMatch(/Done\.[^]*\b2\b/);
  expect((await chat.answerTo(during)).text).toContain("Done.");
  expect([question, during].map((each) => chat.replies(each).length)).toEqual([1, 1]);
  expect(running.child.exitCode).toBeNull();
});

it.each(["slack", "discord"])("answers what was asked while the socket to %s was down", async (on) => {
  const { chat, model, replica, heldStep } = await testFleet(on);
  await replica();
  const step = heldStep();
  const before = chat.mention("How many orders?");
  await step.reached;
  model.script(says("One is open."));

  chat.dropSockets();
  const during = chat.mention("How many are open?");
  step.give(says("Two orders."));

  expect((await chat.answerTo(before)).text).toContain("Two orders.");
  expect((await chat.answerTo(during)).text).toContain("One is open.");
});
