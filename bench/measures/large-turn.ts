import { fiveColumns, madeUpWordings } from "../support/dataset.js";
import { type Figure, ratio, times, whole } from "../support/figures.js";
import { sizeOf } from "../support/requests.js";
import { answered, COUNT_ORDERS, type Rig } from "../support/rig.js";
import { interleave, median, sum, timed } from "../support/timing.js";

const USUAL = { rows: 100, earlierTurns: 3, examples: 100 };

interface Turn {
  ms: number;
  characters: number;
}

/** A turn with ten times the usual rows, history and memory, over a usual one. */
export async function largeTurn(rig: Rig): Promise<Figure[]> {
  const { usual, large } = await interleave(
    { usual: await turnAt(rig, 1), large: await turnAt(rig, 10) },
    { rounds: 15, warmUp: 3 },
  );
  const middles = (key: keyof Turn) =>
    [large, usual].map((turns) => median(turns.map((turn) => turn[key]))) as [number, number];
  const [more, fewer] = middles("characters");
  const name = "Ten times the rows, history and memory";
  return [
    ratio(`${name}: time of a turn`, ...middles("ms")),
    {
      measure: `${name}: characters sent`,
      figure: `${times(more / fewer)} (${whole(more)} over ${whole(fewer)})`,
    },
  ];
}

async function turnAt(rig: Rig, scale: number): Promise<(round: number) => Promise<Turn>> {
  const place = { state: `state_${scale}` };
  await rig.train(madeUpWordings().slice(0, USUAL.examples * scale), place);
  const mango = await rig.library(place);
  return async (round) => {
    const ask = (question: string): Promise<unknown> =>
      answered(mango.ask(question, { thread: `round ${round}` }));
    rig.answerWith(COUNT_ORDERS);
    for (let turn = 0; turn < USUAL.earlierTurns * scale; turn++)
      await ask(`And how many orders now? ${turn}`);
    rig.takeRequests();

    rig.answerWith(fiveColumns(rig.dataset, USUAL.rows * scale));
    const ms = await timed(() => ask("List the orders with their status."));
    return { ms, characters: sum(rig.takeRequests().map(sizeOf)) };
  };
}
