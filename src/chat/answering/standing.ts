export { standingFor } from "./prompt/standing.js";
