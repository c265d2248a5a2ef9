/** The first with `$dateTrunc` and `$setWindowFields`, and with `$lookup` on both keys and a pipeline. */
export const OLDEST_SERVER = "5.0";

export function isAtLeast(version: string, least: string): boolean {
  return version.localeCompare(least, "en", { numeric: true }) >= 0;
}
