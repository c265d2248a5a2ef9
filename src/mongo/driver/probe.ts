/** The default time limit of a check on the side, which must not make a query noticeably slower. */
export const PROBE_MS = 300;
export const MAX_PROBES = 8;
