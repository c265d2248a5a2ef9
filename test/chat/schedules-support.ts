import { expect } from "vitest";
import { startMango } from "../support/bot.js";
import { says } from "../support/model.js";

export const OPEN = "Which orders are open?";
export const OPEN_ORDERS = {
  operation: "find",
  collection: "orders",
  filter: { status: "open" },
  projection: { _id: 0 },
};

export const SALES = {
  definitions: {
    metrics: {
      revenue: {
        collection: "orders",
        value: { $sum: "$total" },
        time: "placedAt",
        format: "USD",
        dimensions: ["country"],
      },
    },
  },
};

export function idIn(text) {
  return /\b[\da-f]{8}\b/.exec(text)[0];
}

/** The bot, with ways to verify a question and to make its schedules run. */
export async function startScheduling(options = {}) {
  const mango = await startMango(options);
  const schedules = mango.state.collection<any>("schedules");
  let missed = 0;
  let read = 0;
  /** Makes the schedules days overdue, as downtime would, and waits until that is noticed. */
  async function makeDue() {
    const on = { paused: { $exists: false } };
    await schedules.updateMany(on, { $set: { nextRunAt: new Date(Date.now() - ++missed * 86_400_000) } });
    await expect.poll(() => schedules.countDocuments({ ...on, nextRunAt: { $lt: new Date() } })).toBe(0);
  }
  return {
    ...mango,
    schedules,
    makeDue,
    orders: mango.db.collection<any>("orders"),
    verify: async (step, question = OPEN) => {
      mango.model.script(step, says("Taught."));
      const reply = await mango.chat.ask(question);
      await mango.vote(reply, "up");
      return reply;
    },
    /** Waits for one more run of each schedule, and returns the posts that are new. */
    fire: async () => {
      await makeDue();
      await mango.idle();
      const posts = mango.chat.posts().slice(read);
      read += posts.length;
      return posts.map(({ text }) => text);
    },
  };
}
