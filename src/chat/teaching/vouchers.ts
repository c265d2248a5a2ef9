import { type Entry, thumbsUp } from "../../memory/entry.js";

const ORIGINS: Record<string, string> = {
  import: "from an imported file",
  sample: "from the sample shop",
  terminal: "from the terminal",
  slack: "from Slack",
  discord: "from Discord",
};

/** The ids of this platform's people who approved an entry. If there are none, where it came from. */
export function vouchersOf(entry: Entry, platform: string): { by: string[]; origin: string | undefined } {
  return peopleOf(
    thumbsUp(entry).map(({ user }) => user),
    platform,
  );
}

export function peopleOf(users: string[], platform: string): { by: string[]; origin: string | undefined } {
  const by = [...new Set(users)]
    .filter((user) => user.startsWith(`${platform}:`))
    .map((user) => user.slice(platform.length + 1));
  return { by, origin: by.length === 0 ? ORIGINS[users[0]?.split(":")[0] ?? ""] : undefined };
}

/** Such as "by <@U1>" or "from Discord". The ids go in the reply's `people`, so that they are drawn as names. */
export function creditOf({ by, origin }: ReturnType<typeof peopleOf>): string {
  return by.length > 0 ? `by ${by.map((id) => `<@${id}>`).join(", ")}` : (origin ?? "by a program");
}

/** The ids that `creditOf` wrote into some sentences. */
export function peopleNamedIn(sentences: string[]): string[] {
  return sentences.flatMap((sentence) => sentence.match(/(?<=<@)\w+(?=>)/g) ?? []);
}
