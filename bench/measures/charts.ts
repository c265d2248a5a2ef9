import { monitorEventLoopDelay } from "node:perf_hooks";
import { csvFiles } from "../../src/chat/answering/files.js";
import { atMost, type Figure, millis } from "../support/figures.js";
import { answered, type Rig } from "../support/rig.js";
import { timed } from "../support/timing.js";

const CHARTS = 12;
const POINTS = 10_000;

/** The longest that the event loop stands still while twelve questions each get a large chart and a CSV. */
export async function charts(rig: Rig): Promise<Figure[]> {
  const readings = Array.from({ length: POINTS }, (_, minute) => ({
    at: new Date(Date.UTC(2026, 0, 1, 0, minute)),
    load: 50 + 40 * Math.sin(minute / 200) + (minute % 17),
  }));
  await rig.shop.collection("readings").insertMany(readings);
  const mango = await rig.library();
  const show = { title: "Load", chart: { kind: "line", x: "at", y: ["load"] } };
  rig.answerWith({ operation: "find", collection: "readings", projection: { _id: 0 }, limit: POINTS, show });
  const ask = async (): Promise<void> => {
    const answer = await answered(mango.ask("Chart the load."));
    if (answer.charts.length !== 1 || answer.tables[0]?.rowCount !== POINTS)
      throw new Error(`A chart was not drawn whole: ${answer.notices.join(" ")}`);
    csvFiles(answer);
  };
  await ask();

  const delays = monitorEventLoopDelay({ resolution: 5 });
  delays.enable();
  const ms = await timed(() => Promise.all(Array.from({ length: CHARTS }, ask)));
  delays.disable();
  const name = "Twelve charts of 10,000 points at once";
  return [
    atMost(`${name}: longest stall`, delays.max / 1e6, 250, millis),
    { measure: `${name}: time until the last`, figure: millis(ms) },
  ];
}
