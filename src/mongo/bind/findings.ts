export type { Findings } from "./values/findings.js";
