import { setTimeout as sleep } from "node:timers/promises";
import type { Db } from "mongodb";
import type { ChatServer, Clicked, Seen } from "../../test/adapters/chat-server.js";

const CLICK_EVERY_MS = 500;
/** After this a platform tells the person that their click failed. */
const CLICK_FAILS_MS = 3_500;
const CLICK_TRIES = 5;
const ALERT_WAIT_MS = 60_000;

/** Clicks 👍 and CSV under answers, delivers each click twice, and clicks again if one visibly fails. */
export async function clickThrough(chat: ChatServer, state: Db, until: number) {
  const byThread = new Map<string, Seen>();
  const votes = (reply: Seen) =>
    state
      .collection("turns")
      .findOne({ "posted.ids": reply.id })
      .then((turn) => turn?.ballots.length ?? 0);
  let repeated = 0;

  async function press(reply: Seen, label: string, hasWorked: () => boolean): Promise<void> {
    for (let tries = 0; tries < CLICK_TRIES; tries++) {
      const click: Clicked = chat.click(reply, label);
      await sleep(CLICK_FAILS_MS);
      if (click.shown.length > 0) console.error(`A click on ${label} was answered: ${click.shown.join()}`);
      if (click.isAcknowledged()) return click.redeliver();
      if (hasWorked()) return;
      repeated++;
    }
  }

  const pressing: Promise<void>[] = [];
  while (performance.now() < until) {
    await sleep(CLICK_EVERY_MS);
    const reply = [...chat.byId.values()].findLast(
      ({ text, buttons, thread }) =>
        text.includes("Answer to question") && buttons.includes("CSV") && !byThread.has(thread),
    );
    if (!reply) continue;
    byThread.set(reply.thread, reply);
    pressing.push(
      press(reply, "👍", () => reply.text.includes("Saved to memory")),
      press(reply, "CSV", () => chat.files(reply).length > 0),
    );
  }
  await Promise.all(pressing);

  return {
    async faults() {
      const replies = [...byThread.values()];
      const effects: number[] = [
        ...(await Promise.all(replies.map(votes))),
        ...replies.map((reply) => chat.files(reply).length),
      ];
      for (const [at, count] of effects.entries())
        if (count !== 1)
          console.error(`A click on ${at < replies.length ? "👍" : "CSV"} acted ${count} times.`);
      return {
        made: effects.length,
        lost: effects.filter((count) => count === 0).length,
        doubled: effects.filter((count) => count > 1).length,
        "seen to fail, and repeated": repeated,
      };
    },
  };
}

/** Sets up a watch on the number of orders, which `flipUntil` then takes over its threshold and back. */
export async function watchCrossings(chat: ChatServer, data: Db, state: Db) {
  const channel = chat.channels.other;
  const question = "How many orders?";
  const reply = await chat.ask(question, { channel });
  chat.react(reply, "up");
  await chat.until(() => reply.text.includes("Saved to memory"));
  const said = await chat.command(`watch hourly ${question} if above 2`, { channel });
  if ((await state.collection("schedules").countDocuments()) !== 1)
    throw new Error(`No watch was set up: ${said}`);

  return {
    async flipUntil(until: number) {
      const orders = data.collection("orders");
      const posts = (): number => chat.posts(channel).length;
      let made = 0;
      // The watch is made due every second, so most of its runs have nothing to say.
      const runWhile = async (goesOn: () => boolean): Promise<void> => {
        while (goesOn()) {
          await state.collection("schedules").updateOne({}, { $set: { nextRunAt: new Date() } });
          await sleep(1000);
        }
      };
      while (performance.now() < until) {
        await (made++ % 2 === 0
          ? orders.insertOne({ status: "extra" })
          : orders.deleteOne({ status: "extra" }));
        const flippedAt = performance.now();
        await runWhile(() => performance.now() < flippedAt + (posts() < made ? ALERT_WAIT_MS : 3000));
      }
      return {
        faults: () => ({ made, lost: Math.max(0, made - posts()), doubled: Math.max(0, posts() - made) }),
      };
    },
  };
}
