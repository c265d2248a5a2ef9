// Times `mango start` with both platforms against another build: npx tsx bench/start-up.ts PATH/dist/bin/mango.js [--rounds N]
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { startDiscord } from "../test/support/discord.js";
import { startModel } from "../test/support/model.js";
import { spawnMango } from "../test/support/process.js";
import { startSlack } from "../test/support/slack.js";
import { startMongod } from "./support/data.js";
import { interleave, median } from "./support/timing.js";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "9" } },
});
const [mongod, slack, discord, model] = await Promise.all([
  startMongod(),
  startSlack(),
  startDiscord(),
  startModel(),
]);

async function readyMs(name: string, bin?: string): Promise<number> {
  const databases = { MONGODB_URI: `${mongod.uri}data`, MANGO_STATE_URI: mongod.uri + name };
  const env = { ...slack.env, ...discord.env, ...model.env, ...databases };
  const began = performance.now();
  const running = spawnMango(["start"], { env, cwd: import.meta.dirname, bin });
  await running.printed("Mango is ready");
  const ms = performance.now() - began;
  running.child.kill("SIGKILL");
  await running.exited;
  return ms;
}

try {
  const { own, other } = await interleave(
    { own: () => readyMs("own"), other: () => readyMs("other", resolve(positionals[0])) },
    { rounds: Number(flags.rounds), warmUp: 1 },
  );
  const ratio = median(own) / median(other);
  console.log(
    `Start-up: ${median(own).toFixed(0)} ms against ${median(other).toFixed(0)} ms, ${ratio.toFixed(2)}x`,
  );
  if (ratio > 1) process.exitCode = 1;
} finally {
  model.stop();
  await Promise.all([slack.stop(), discord.stop(), mongod.stop()]);
}
