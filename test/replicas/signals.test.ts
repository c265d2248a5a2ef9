import { describe, expect, it } from "vitest";
import { says, showsCount } from "../support/model.js";
import { kill } from "./fleet.js";
import { testFleet } from "./support.js";

const TAKEN_OVER = "Another worker took this turn over";

describe("a worker that stalls past its lease", () => {
  it("cannot overwrite its successor's reply, or end its successor's job", async () => {
    const { chat, model, replica, heldStep } = await testFleet();
    const stalled = await replica();
    const [stale, successors] = [heldStep(), heldStep()];
    const question = chat.mention("How many orders?");
    await stale.reached;
    await chat.until(() => chat.replies(question)[0]);
    stalled.child.kill("SIGSTOP");
    const [successor] = await Promise.all([replica(), successors.reached]);

    stale.give(says("A stale answer."));
    stalled.child.kill("SIGCONT");
    await stalled.printed(TAKEN_OVER);
    model.always(says("Two orders."));
    await chat.ask("Are you back?");
    await kill(successor);

    const reply = await chat.answerTo(question);
    expect(reply.text).toContain("Two orders.");
    expect(reply.history.join()).not.toContain("stale");
    expect(chat.replies(question)).toHaveLength(1);
  });

  it("puts its successor's reply back if an edit of its own was already on the way", async () => {
    const { chat, model, replica, survivor, heldStep } = await testFleet();
    const stalled = await replica();
    const [query, stale] = [heldStep(), heldStep()];
    const question = chat.mention("How many orders?");
    await chat.until(() => chat.replies(question)[0]);
    const api = chat["api"];
    const serve = api.serve.bind(api);
    const delayed = new Promise<() => Promise<void>>((resolve) => {
      api.serve = (request) => {
        api.serve = serve;
        return new Promise((answer) => resolve(() => serve(request).then(answer)));
      };
    });
    query.give(showsCount("orders"));
    const [landEdit] = await Promise.all([delayed, stale.reached]);
    stalled.child.kill("SIGSTOP");
    model.always(says("Two orders."));
    await survivor();
    const reply = await chat.answerTo(question);

    await landEdit();
    expect(reply.text).toContain("⏳");
    stale.give(says("A stale answer."));
    stalled.child.kill("SIGCONT");

    expect((await chat.answerTo(question)).text).toContain("Two orders.");
    expect(reply.history.join()).not.toContain("stale");
  });
});

it("finishes its turns on SIGTERM and exits with 0", async () => {
  const { chat, model, replica, heldStep, jobs } = await testFleet("discord");
  const running = await replica();
  const step = heldStep();
  const question = chat.mention("How many orders?");
  await step.reached;
  await chat.until(() => chat.replies(question)[0]);
  const followUp = chat.mention("And open ones?", { thread: question });
  await expect.poll(() => jobs.countDocuments({ lastRunAt: { $ne: null } })).toBe(2);

  running.child.kill("SIGTERM");
  await running.printed("Stopping");
  model.script(says("One is open."));
  step.give(says("Two orders."));

  expect(await running.exited).toBe(0);
  expect((await chat.answerTo(question)).text).toContain("Two orders.");
  expect((await chat.answerTo(followUp)).text).toContain("One is open.");
  expect(await jobs.countDocuments()).toBe(0);
});
