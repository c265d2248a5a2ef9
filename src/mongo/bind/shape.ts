export * from "../lineage/shape.js";
