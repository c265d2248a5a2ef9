import { describe, expect, it } from "vitest";
import { says } from "../support/model.js";
import { kill } from "./fleet.js";
import { testFleet } from "./support.js";

describe.each(["slack", "discord"])("kill -9 on %s", (on) => {
  it("leaves another replica to finish the turn in the same message, and then the next in its thread", async () => {
    const { chat, model, replica, survivor, heldStep, turns } = await testFleet(on);
    const first = await replica();
    const step = heldStep();
    const question = chat.mention("How many orders?");
    const placeholder = await chat.until(() => chat.replies(question)[0]);
    await Promise.all([step.reached, survivor()]);
    model.script(says("Two orders."), says("One is open."));

    await kill(first);
    const followUp = chat.mention("And open ones?", { thread: question });
    const second = await chat.answerTo(followUp);

    expect(chat.replies(question)).toEqual([placeholder, second]);
    expect(placeholder.text).toContain("Two orders.");
    expect(second.text).toContain("One is open.");
    expect(await turns.findOne({ question: "How many orders?" })).toMatchObject({ tries: 2 });
  });

  it("between a post and its record leaves the restarted process to finish that message", async () => {
    const { chat, model, replica, survivor, turns } = await testFleet(on);
    const first = await replica();
    model.always(() => new Promise(() => {}));
    const question = chat.mention("How many orders?");
    // The service emits this before it answers the request.
    chat.on("change", (message) => message?.fromMango && void kill(first));
    await first.exited;
    expect(await turns.findOne()).not.toHaveProperty("posted");
    // Discord drops a repeated post only for a few minutes.
    if ("nonces" in chat) chat.nonces.clear();

    model.always(says("Two orders."));
    await survivor();

    expect((await chat.answerTo(question)).text).toContain("Two orders.");
    expect(chat.replies(question)).toHaveLength(1);
  });
});
