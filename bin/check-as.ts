import { harmless } from "../adapters/terminal/draw.js";
import { MangoError } from "../src/base/errors.js";
import { PERSON_ID } from "../src/chat/access/access.js";
import { describePolicy } from "../src/chat/access/describe.js";
import { withMembership } from "../src/chat/access/members.js";
import { admit, type Asker } from "../src/chat/access/policy.js";
import type { Channel } from "../src/chat/port/platform.js";
import type { OpenCore } from "../src/mango.js";
import type { Settings } from "../src/settings.js";
import { configuredPlatforms } from "./platforms.js";
import { loadConfig, say, withCore } from "./setup.js";

/** Shows the operator what `/mango access` would show a person, in a channel or else in their DMs. */
export async function checkAs({ as: id = "", channel }: { as?: string; channel?: string }): Promise<void> {
  if (!PERSON_ID.test(id)) throw new MangoError("Give --as a person's id, such as U0123ABCD.");
  const config = await loadConfig();
  await withCore(config, { withoutModel: true }, async (core) => {
    const asker = await askerOf(core, config.settings, id, channel);
    const policy = admit(core.access, asker);
    const lines =
      "refusal" in policy ? [["Refused", policy.refusal]] : await describePolicy(core, policy, asker);
    console.log(harmless(`${id} in ${channel ?? "a DM"}`));
    for (const [heading, text] of lines) console.log(harmless(`  ${heading}: ${text}`));
  });
}

/** It asks the platform without listening to it, so a running bot loses no event. */
async function askerOf(
  { access, logger }: OpenCore,
  settings: Settings,
  id: string,
  channelId = "D",
): Promise<Asker> {
  const name = /^\d/.test(id) ? "discord" : "slack";
  const assumed: Channel = {
    id: channelId,
    kind: channelId.startsWith("D") ? "dm" : "private",
    external: false,
  };
  const platform = await configuredPlatforms(settings)
    .find((each) => each.name === name)
    ?.open(logger, say);
  if (!platform) {
    say(
      `There is no token for ${name}, so this goes by MANGO_CONFIG alone: no profile, user group or role is known.`,
    );
    return { platform: name, channel: assumed, user: { id, external: false, memberOf: [] } };
  }
  try {
    // Discord describes a channel only to a client that is listening.
    const channel = name === "slack" && assumed.kind !== "dm" ? await platform.channel(channelId) : assumed;
    const user = await platform.person(id, { ...channel, external: false });
    if (!user) throw new MangoError(`${id} is deactivated, or has left.`);
    return { platform: name, channel, user: await withMembership(access, platform, user) };
  } finally {
    await platform.stop();
  }
}
