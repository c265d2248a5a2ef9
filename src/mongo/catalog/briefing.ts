// oxlint-disable-next-line mango/layers -- until database.ts imports it from its folder
export { Briefing } from "./briefing/briefing.js";
