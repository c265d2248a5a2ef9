import { messageOf } from "../../base/errors.js";
import { withMembership } from "../access/members.js";
import { type Channel, type Person, type Platform, TokenRefusedError } from "../port/platform.js";
import type { Desk } from "./services.js";

interface Origin {
  user: Person;
  channel: Channel;
}

/** Who asks and where, as a policy needs it. Someone whose groups cannot be learned is refused. */
export async function lookedUp({ platform, services }: Desk, origin: Origin): Promise<Origin> {
  const { user: found, channel } = await lookedUpAgain(platform, origin);
  const { memberOf: _earlier, ...person } = found;
  const user = await withMembership(services.access, platform, person).catch((error: unknown) => {
    services.logger.warn({ cause: messageOf(error) }, "Could not learn a person's groups");
    return person;
  });
  return { user, channel };
}

/**
 * An event's own look-up has one second, and when it failed the channel may have been a guess too.
 * Someone who is still unknown after this one is refused.
 */
async function lookedUpAgain(platform: Platform, { user, channel }: Origin): Promise<Origin> {
  if (!user.unknown) return { user, channel };
  const unlessToken = (error: unknown): undefined => {
    if (error instanceof TokenRefusedError) throw error;
  };
  const current = (await platform.channel(channel.id).catch(unlessToken)) ?? channel;
  const known = await platform.person(user.id, current).catch(unlessToken);
  return known ? { user: known, channel: current } : { user, channel };
}
