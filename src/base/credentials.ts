import { isDocument } from "./documents.js";

/** Stands in for a text that holds a credential. */
export const WITHHELD = "[hidden]";

const KEY_STARTS = [
  "[sr]k_(?:live|test)_",
  "whsec_",
  "sk-(?:proj|ant|svcacct|admin|or)-",
  "gh[pousr]_",
  "github_pat_",
  "glpat-",
  "xox[abeprs]-",
  "xapp-",
  "shp(?:at|ss|ca)_",
];

/** The forms that only credentials have. Plain hex is not one: commits and ids look like that. The server runs it too. */
export const CREDENTIAL = new RegExp(
  [
    // Password hashes, and bcrypt's salt.
    "\\$2[abxy]?\\$\\d\\d\\$[./\\w]{8}",
    "\\$(?:argon2(?:id|i|d)|scrypt|pbkdf2[\\w-]{0,10}|[156y])\\$[\\w$./+=,]{16}",
    "\\b(?:pbkdf2|scrypt)[_:][\\w:]{1,30}\\$\\S{8}",
    // A URL with a password, and a webhook, whose address is its key.
    "://[^\\s/:@]*:[^\\s/@]+@",
    "\\b(?:hooks\\.slack\\.com/services|discord(?:app)?\\.com/api/webhooks)/\\w",
    "-----BEGIN [A-Z ]{0,20}PRIVATE KEY",
    "\\b(?:Password|AccountKey)=[^\\s;]{4}",
    "\\bBearer [\\w.~+/-]{20}",
    `(?<![\\w-])(?:${[
      "eyJ[\\w-]{8,}\\.[\\w-]{2,}\\.",
      `(?:${KEY_STARTS.join("|")})[\\w-]{6}`,
      "(?:sk-|npm_|hf_)[A-Za-z\\d]{20}",
      "(?:AKIA|ASIA)[A-Z\\d]{16}\\b",
      "AIza[\\w-]{35}",
      "SG\\.[\\w-]{16,}\\.[\\w-]{16}",
    ].join("|")})`,
  ].join("|"),
);
const SHORTEST = 8;
/** Testing every short name of every row would slow a large result. */
const SHORTEST_AS_KEY = 20;
/** Random bytes, written out. */
const OPAQUE = /^(?=.*\d)(?=.*[a-z])[\w./+$=-]{8,}$/i;

export function isCredential(text: string): boolean {
  return text.length >= SHORTEST && CREDENTIAL.test(text);
}

export function isOpaque(text: string): boolean {
  return text.length < 5000 && OPAQUE.test(text);
}

/** Whether a field's name makes an opaque value a credential. A commit's `hash` has no `salt` beside it. */
export function suggestsCredential(key: string, hasSibling: (key: string) => boolean): boolean {
  return /^(?:salt|pass)$/i.test(key) || (/^hash$/i.test(key) && hasSibling("salt"));
}

/** Replaces each text that holds a credential, in place and at any depth. It needs no sample. */
export function scrubCredentials(within: unknown): void {
  if (Array.isArray(within)) {
    for (let at = 0; at < within.length; at++) {
      const item: unknown = within[at];
      if (typeof item === "object") scrubCredentials(item);
      else if (typeof item === "string" && isCredential(item)) within[at] = WITHHELD;
    }
  } else if (isDocument(within)) {
    for (const key in within) {
      const value: unknown = within[key];
      if (key.length >= SHORTEST_AS_KEY && isCredential(key)) delete within[key];
      else if (typeof value === "object") scrubCredentials(value);
      else if (typeof value !== "string") continue;
      else if (
        isCredential(value) ||
        (suggestsCredential(key, (other) => other in within) && isOpaque(value))
      )
        within[key] = WITHHELD;
    }
  }
}

/** A message up to the first credential that it quotes. */
export function beforeCredential(message: string): string {
  const at = message.search(CREDENTIAL);
  return at < 0 ? message : message.slice(0, at) + WITHHELD;
}
