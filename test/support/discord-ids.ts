export type Json = Record<string, any>;

const fixedId = (n: number) => `1000000000000000${String(n).padStart(3, "0")}`;
export const TOKEN = "loopback.discord.token";
export const [MANGO, MANGO_ROLE, HOME, ELSEWHERE] = [1, 2, 3, 4].map(fixedId);
export const CHANNELS = {
  public: fixedId(10),
  other: fixedId(11),
  private: fixedId(12),
  shared: fixedId(13),
  voice: fixedId(14),
  forum: fixedId(15),
};
export const USERS = { ann: fixedId(20), bob: fixedId(21), outsider: fixedId(22), bot: fixedId(23) };
const NAMES = { [MANGO]: "mango", [USERS.ann]: "Ann", [USERS.bob]: "Bob" };
export const TYPE = { text: 0, dm: 1, voice: 2, thread: 11, privateThread: 12, forum: 15 };

export function userOf(id: string): Json {
  return { id, username: NAMES[id] ?? id, global_name: null, bot: id === MANGO || id === USERS.bot };
}
