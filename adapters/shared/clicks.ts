/** Both platforms give three seconds from the click. */
const LATEST_MS = 1_500;

/**
 * Acknowledges a click once it is handled, or when time runs out. Neither platform resends a click, so one that
 * a crash cuts short must look failed to the person, who can click again.
 * `handle` may acknowledge sooner, and returns false to leave that to another replica.
 */
export async function acknowledgingLast<Result>(
  acknowledge: () => Promise<Result>,
  handle: (acknowledged: () => Promise<Result>) => Promise<boolean>,
): Promise<void> {
  let acknowledging: Promise<Result> | undefined;
  const once = (): Promise<Result> => (acknowledging ??= acknowledge());
  // A failure here is met again below.
  const timer = setTimeout(() => void once().catch(() => {}), LATEST_MS);
  try {
    if (await handle(once)) await once();
  } finally {
    clearTimeout(timer);
  }
}
