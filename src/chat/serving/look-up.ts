import { type Channel, type Person, type Platform, TokenRefusedError } from "../port/platform.js";

interface Origin {
  user: Person;
  channel: Channel;
}

/**
 * An event's own look-up has one second, and when it failed the channel may have been a guess too.
 * Someone who is still unknown after this one is refused.
 */
export async function lookedUpAgain(platform: Platform, { user, channel }: Origin): Promise<Origin> {
  if (!user.unknown) return { user, channel };
  const unlessToken = (error: unknown): undefined => {
    if (error instanceof TokenRefusedError) throw error;
  };
  const current = (await platform.channel(channel.id).catch(unlessToken)) ?? channel;
  const known = await platform.person(user.id, current).catch(unlessToken);
  return known ? { user: known, channel: current } : { user, channel };
}
