import { randomUUID } from "node:crypto";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { LocalChat } from "../../src/chat/serving/local-chat.js";
import { readConfig } from "../../src/config.js";
import { openCore } from "../../src/mango.js";
import { scratchFile, startWorld } from "../support/bot.js";
import { says } from "../support/model.js";

export const FROM_MODEL = "From the model.";

export const idIn = (text) => /[\da-f]{12}/.exec(text)[0];

/** The core with a terminal chat, and no platform. `reopen` starts it again with other definitions or settings. */
export async function startChat({ data, ...first }: any = {}) {
  const world = await startWorld(data);
  world.model.always(says(FROM_MODEL));

  async function reopen({ definitions, env = {}, tools = [], user = "ann" }: any = {}) {
    const file = definitions ? { MANGO_DEFINITIONS: await scratchFile("mango.yml", definitions) } : {};
    const assembly = { logger: pino({ level: "silent" }), tools, attach: false, say: () => {} };
    const core = await openCore(await readConfig({ ...world.env, ...file, ...env }), assembly);
    onTestFinished(() => core.close());
    const chat = new LocalChat(core, "terminal", user);

    /** Has the model answer with these steps, and returns the turn's id. */
    async function answered(question, steps, thread: string = randomUUID()) {
      world.model.script(...steps, says("Taught."));
      return (await chat.ask(question, thread)).turn;
    }
    const vote = async (turn, which) => (await chat.vote(turn, which)).join("\n");
    return {
      ...world,
      core,
      chat,
      reopen,
      answered,
      vote,
      ask: async (question, thread: string = randomUUID()) => (await chat.ask(question, thread)).reply,
      teach: async (question, steps, thread?: string) => vote(await answered(question, steps, thread), "up"),
      command: async (text) => {
        const reply = await chat.command(text);
        return [reply.text, ...reply.notices].join("\n");
      },
      lastRequest: () => JSON.stringify(world.model.requests.at(-1)).replaceAll("\\", ""),
    };
  }
  return reopen(first);
}
