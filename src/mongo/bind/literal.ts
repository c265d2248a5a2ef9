export { convert } from "./values/literal.js";
