import { onTestFinished } from "vitest";
import { startReplica } from "../support/bot.js";
import { freshDb, uriOf } from "../support/mongo.js";
import { startFleet } from "./fleet.js";

/** A fleet with a short lease, on the shared mongod unless `options` name another. */
export async function testFleet(on = "slack", options = {}) {
  const [data, state] = await Promise.all([freshDb(), freshDb()]);
  const fleet = await startFleet({
    on,
    dataUri: uriOf(data),
    stateUri: uriOf(state),
    limits: { takeoverSeconds: 1 },
    ...options,
  });
  onTestFinished(() => fleet.stop());
  return {
    ...fleet,
    /** A replica that gets no signal, and so needs no process of its own. */
    survivor: (env = {}) => startReplica({ ...fleet.settings, ...env }),
    turns: state.collection("turns"),
    jobs: state.collection("jobs"),
    /** Adds a step to the script that the model gives only when the test says what it is. */
    heldStep: () => {
      let reach, give;
      const reached = new Promise((resolve) => (reach = resolve));
      const given = new Promise((resolve) => (give = resolve));
      fleet.model.script((request) => {
        reach(request);
        return given;
      });
      return { reached, give };
    },
  };
}
