/** MongoDB stores nothing deeper, and code that walks a value could overflow the stack. */
export const MAX_LEVELS = 100;

export const TOO_DEEP = `nested too deeply: the limit is ${MAX_LEVELS} levels`;

/** Text that holds JSON counts as its value, since many arguments may be given either way. */
export function isTooDeep(value: unknown): boolean {
  let level = new Set([value]);
  for (let depth = 0; level.size > 0; depth++) {
    if (depth > MAX_LEVELS) return true;
    level = new Set([...level].flatMap(childrenOf));
  }
  return false;
}

function childrenOf(value: unknown): unknown[] {
  if (typeof value === "object" && value !== null)
    return ArrayBuffer.isView(value) ? [] : Object.values(value);
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) ? childrenOf(JSON.parse(value)) : [];
  } catch {
    return [];
  }
}
