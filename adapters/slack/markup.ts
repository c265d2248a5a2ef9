import { typedText } from "../shared/typed-text.js";

export function mentionedUsers(text: string): string[] {
  return [...text.matchAll(/<@(\w+)(?:\|[^<>]*)?>/g)].flatMap((match) => match[1] ?? []);
}

export function isBroadcast(text: string): boolean {
  return /<!(?:here|channel|everyone)[|>]/.test(text);
}

/** What a person typed, before Slack linked, escaped and curled it. */
export function undoMarkup(text: string, botUserId: string, names: ReadonlyMap<string, string>): string {
  return typedText(text, (token) => mentionedUsers(token)[0] === botUserId)
    .replaceAll(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) =>
      unwrap(target, label, names),
    )
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}

function unwrap(target: string, label: string | undefined, names: ReadonlyMap<string, string>): string {
  const id = target.slice(1);
  if (target.startsWith("@")) return `@${names.get(id) ?? (label || id)}`;
  if (target.startsWith("#")) return `#${label || id}`;
  if (target.startsWith("!")) return label || `@${id}`;
  if (/^(?:mailto|tel):/.test(target)) return label || target.replace(/^\w+:/, "");
  if (!label || label === target) return target;
  // Slack takes a field such as users.id for a host name.
  return target.replace(/^https?:\/\//, "") === label ? label : `${label} (${target})`;
}

export function escapeMarkup(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
