export * from "./sampling/sample.js";
