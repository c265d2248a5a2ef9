import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { startDiscord } from "../../test/support/discord.js";
import { startSlack } from "../../test/support/slack.js";
import { atMost, type Figure, ratio, whole } from "../support/figures.js";
import { answered, type Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

/** Long enough for V8 to give back what the last work left behind. */
const IDLE_MS = 30_000;
const CHARTED = {
  operation: "aggregate",
  collection: "orders",
  pipeline: [{ $sortByCount: "$status" }],
  show: { chart: { kind: "bar", x: "_id", y: ["count"] } },
};

/** Start-up time and idle memory of `mango start` with both platforms. */
export async function footprint(rig: Rig): Promise<Figure[]> {
  const servers = [await rig.chat(startSlack), await rig.chat(startDiscord)];
  const { mango, node } = await interleave(
    {
      async mango() {
        const bot = await rig.bot(servers);
        await bot.stop();
        return bot.readyMs;
      },
      node: () => timed(async () => execFileSync(process.execPath, ["--eval", "0"])),
    },
    { rounds: 5, warmUp: 1 },
  );

  const { pid } = await rig.bot(servers);
  const idle = await idleMegabytes(pid);
  rig.answerWith(CHARTED);
  for (const server of servers) {
    const reply = await answered(server.ask("Chart the orders by status."));
    await server.until(() => server.files(reply).length > 0);
  }
  const megabytes = (value: number): string => `${whole(value)} MB`;
  return [
    ratio("Start-up with both platforms, over an empty Node process", median(mango), median(node)),
    atMost("Idle memory with both platforms", idle, 200, megabytes),
    atMost("Idle memory after a chart on each", await idleMegabytes(pid), 200, megabytes),
  ];
}

async function idleMegabytes(pid: number): Promise<number> {
  await sleep(IDLE_MS);
  const kibibytes = Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" }));
  return (kibibytes * 1024) / 1e6;
}
