/** A check on the side must not make a query on a large collection noticeably slower. */
export const PROBE = { maxTimeMS: 300 };
export const MAX_PROBES = 8;
