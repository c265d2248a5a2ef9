import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { jsonLines } from "../support/data.js";
import { madeUpWordings } from "../support/dataset.js";
import { atLeast, type Figure, percent, ratio } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, mean, median, timed } from "../support/timing.js";

const PLACES = ["Oslo", "Lima", "Cairo", "Perth", "Osaka", "Quito", "Turin", "Accra", "Dhaka", "Porto"];

interface Pair {
  saved: string;
  asked: string;
  set: "paraphrase" | "synonym";
}

type Search = (question: string) => Promise<string[]>;

/** Whether another wording finds a saved question, and how long a search takes as memory grows. */
export async function retrieval(rig: Rig): Promise<Figure[]> {
  const { folder } = rig.dataset;
  const pairs = folder
    ? jsonLines<Pair>(await readFile(join(folder, "paraphrases.jsonl"), "utf8"))
    : undefined;
  const saved = pairs?.map((pair) => pair.saved) ?? madeUpWordings();
  const asked = pairs?.map((pair) => pair.asked) ?? saved;
  const small = await searchOver(rig, saved);
  // Ten near copies of each wording: every search then has ten times the candidates.
  const large = await searchOver(
    rig,
    PLACES.flatMap((place) => saved.map((wording) => `${wording} In ${place}.`)),
  );

  const timeOf = (search: Search) => (round: number) =>
    timed(() => search(asked[round % asked.length] as string));
  const ms = await interleave(
    { small: timeOf(small), large: timeOf(large) },
    { rounds: asked.length, warmUp: 100 },
  );
  return [
    ...(pairs
      ? await recall(small, pairs)
      : [{ measure: "Retrieval: recall", figure: "needs a data folder" }]),
    ratio("Search time at 10,000 examples, over 1,000", median(ms.large), median(ms.small), 10),
  ];
}

async function recall(search: Search, pairs: Pair[]): Promise<Figure[]> {
  const ranks = { paraphrase: [] as number[], synonym: [] as number[] };
  for (const { saved, asked, set } of pairs) ranks[set].push((await search(asked)).indexOf(saved.trim()));
  const within = (set: Pair["set"], top: number): number =>
    mean(ranks[set].map((rank) => Number(rank >= 0 && rank < top)));
  return [
    atLeast("Retrieval of paraphrases: recall@1", within("paraphrase", 1), 0.79, percent),
    atLeast("Retrieval of paraphrases: recall@3", within("paraphrase", 3), 0.92, percent),
    {
      measure: "Retrieval of synonym rewrites: recall@1; recall@3",
      figure: `${percent(within("synonym", 1))}; ${percent(within("synonym", 3))}`,
    },
  ];
}

async function searchOver(rig: Rig, wordings: string[]): Promise<Search> {
  const place = { state: `state_${wordings.length}` };
  await rig.train(wordings, place);
  const { tools } = await rig.library(place);
  return async (question) => {
    const { data, error } = await tools.execute("search_saved_correct_tool_uses", { question, limit: 3 });
    if (error) throw new Error(error);
    return (data.examples as { question: string }[]).map((example) => example.question);
  };
}
