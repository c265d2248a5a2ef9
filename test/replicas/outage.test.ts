import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { expect, it, onTestFinished } from "vitest";
import { startBot } from "../../src/chat/serving/bot.js";
import { messageTurnId } from "../../src/chat/serving/jobs/turn-job.js";
import { readConfig } from "../../src/config.js";
import { openCore } from "../../src/mango.js";
import { discord, slack } from "../adapters/harness.js";
import { gate, scratchFile, startMango, startWorld } from "../support/bot.js";
import { resultsOf, says, showsCount } from "../support/model.js";

/** Longer than the lease, and than the driver's own wait for a server. */
const OUTAGE_MS = 1_200;

/** A way to the tests' mongod that can be cut and mended. */
async function breakableLine(uri: string) {
  const target = new URL(uri);
  const sockets = new Set<Socket>();
  let isDown = false;
  const server = createServer((near) => {
    if (isDown) return void near.destroy();
    const far = connect(Number(target.port), target.hostname);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const down = () => {
    isDown = true;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void server.close(down));
  const { port } = server.address() as AddressInfo;
  const options = "serverSelectionTimeoutMS=300&heartbeatFrequencyMS=500&directConnection=true";
  return {
    uri: `mongodb://127.0.0.1:${port}${target.pathname}?${options}`,
    down,
    up: () => (isDown = false),
  };
}

async function botBehind(
  setting: "MONGODB_URI" | "MANGO_STATE_URI",
  kind: typeof slack | typeof discord = slack,
) {
  const [{ env, model }, chat] = await Promise.all([startWorld(), kind.server()]);
  const line = await breakableLine(env[setting]);
  const MANGO_CONFIG = await scratchFile("config.json", { limits: { takeoverSeconds: 1 } });
  const config = await readConfig({ ...env, MANGO_CONFIG, [setting]: line.uri });
  const core = await openCore(config, { logger: pino({ level: "silent" }), attach: false, say: () => {} });
  const bot = await startBot(core, [kind.platform(chat.env)], undefined, { drainMs: 300 });
  onTestFinished(() => bot.stop().then(() => core.close()));
  return { chat, model, line, bot };
}

it.each(["MONGODB_URI", "MANGO_STATE_URI"] as const)(
  "outlasts an outage of %s in mid-turn",
  async (setting) => {
    const { chat, model, line } = await botBehind(setting);
    const step = gate();
    model.script(step.hold(showsCount("orders")));
    model.always((request) =>
      says(resultsOf(request).some((each) => each.is_error) ? "It failed." : "Done."),
    );
    const question = chat.mention("How many orders?");
    await expect.poll(() => model.requests).toHaveLength(1);

    line.down();
    step.open();
    const during = chat.mention("Anyone there?");
    await sleep(OUTAGE_MS);
    line.up();

    expect((await chat.answerTo(question)).text).toMatch(/Done\.[^]*\b3\b/);
    expect((await chat.answerTo(during)).text).toContain("Done.");
    expect([question, during].map((each) => chat.replies(each).length)).toEqual([1, 1]);
  },
);

it("runs commands while the state database is down, and stops without waiting for it", async () => {
  const { chat, model, line, bot } = await botBehind("MANGO_STATE_URI", discord);
  model.always(() => new Promise(() => {}));
  chat.mention("How many orders?");
  await expect.poll(() => model.requests).toHaveLength(1);
  line.down();
  const unstored = chat.mention("Anyone there?");
  expect(await chat.command("collections")).toContain("orders");

  await bot.stop();
  // Had it waited, this would say that MongoDB could not be reached.
  expect(chat.replies(unstored)).toMatchObject([{ text: expect.stringContaining("being restarted") }]);
});

it.each(["slack", "discord"])("answers what was asked while the socket to %s was down", async (on) => {
  const { chat, model } = await startMango({ on });
  const step = gate();
  model.script(step.hold(says("Two orders.")), says("One is open."));
  const before = chat.mention("How many orders?");
  await expect.poll(() => model.requests).toHaveLength(1);

  chat.dropSockets();
  const during = chat.mention("How many are open?");
  step.open();

  expect((await chat.answerTo(before)).text).toContain("Two orders.");
  expect((await chat.answerTo(during)).text).toContain("One is open.");
});

it("gives up on a turn that was interrupted three times, and its thread goes on", async () => {
  const { chat, model, core, turns } = await startMango();
  model.always(says("Two orders."));
  const question = chat.say("How many orders?");
  const _id = messageTurnId("slack", question.id);
  const asker = { platform: "slack", channel: { id: question.channel }, user: { id: question.user } } as any;
  await core.turns.reserve({ ...asker, _id, question: "How many orders?", askedAt: new Date() });
  await turns.updateOne({ _id }, { $set: { tries: 3 } });
  chat.raw.get(question.id).text = `<@${chat.mango}> How many orders?`;
  chat.redeliver(question);

  expect((await chat.answerTo(question)).text).toContain("interrupted 3 times");
  expect((await chat.ask("Again?", { thread: question })).text).toContain("Two orders.");
});
