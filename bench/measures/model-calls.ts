import type { Seen } from "../../test/adapters/chat-server.js";
import { calls, says, shows } from "../../test/support/model.js";
import { startSlack } from "../../test/support/slack.js";
import { collectionsOf, type Question } from "../support/dataset.js";
import { atMost, decimal, type Figure, whole } from "../support/figures.js";
import { type ModelRequest, pathsIn, PromptCache } from "../support/requests.js";
import { ANSWER, answered, type Rig } from "../support/rig.js";
import { mean, sum } from "../support/timing.js";

const FIXED_DATE = /\d{4}-\d{2}-\d{2}/;

interface Cost {
  reply: Seen;
  calls: number;
  uncached: number;
}

/** What questions cost through Slack: while they are new, beside verified ones, and once verified themselves. */
export async function modelCalls(rig: Rig): Promise<Figure[]> {
  const slack = await rig.chat(startSlack);
  await rig.bot([slack]);
  const cache = new PromptCache();

  async function askEach(questions: Question[]): Promise<Cost[]> {
    const costs: Cost[] = [];
    for (const question of questions) {
      rig.model.always(analyst(question));
      const asked = slack.ask(question.question);
      const reply = await asked;
      const requests = rig.takeRequests();
      if (requests.length > 0) await answered(asked);
      else if (!/verified/i.test(reply.text)) throw new Error(`A replay failed: ${reply.text}`);
      costs.push({ reply, calls: requests.length, uncached: sum(requests.map((each) => cache.send(each))) });
    }
    return costs;
  }
  async function verify(costs: Cost[]): Promise<void> {
    for (const { reply } of costs) {
      slack.react(reply, "up");
      await slack.until(() => reply.text.includes("Saved to memory"));
    }
  }

  const { questions } = rig.dataset;
  // A first question pays for the whole prefix.
  await askEach(questions.slice(0, 1).map((first) => ({ ...first, question: "Is anyone there?" })));
  const fresh = await askEach(questions);
  await verify(fresh.filter((_, index) => index % 2 === 0));
  const guided = await askEach(questions.filter((_, index) => index % 2 === 1));
  await verify(guided);
  const undated = questions.filter(({ request }) => !FIXED_DATE.test(JSON.stringify(request)));
  const verified = await askEach(undated);

  const callsOf = (costs: Cost[]): number => mean(costs.map((cost) => cost.calls));
  const characters = (when: string, costs: Cost[]): Figure => {
    const uncached = costs.map((cost) => cost.uncached);
    const measure = `Characters per question outside the cached prefix, ${when}`;
    return atMost(measure, mean(uncached), 3_000, whole, `most ${whole(Math.max(...uncached))}`);
  };
  return [
    atMost("Model calls, new question", callsOf(fresh), 2, decimal, `${questions.length} questions`),
    atMost(
      "Model calls, verified question",
      callsOf(verified),
      0,
      decimal,
      `the ${undated.length} with no fixed date`,
    ),
    characters("empty memory", fresh),
    characters("half of the questions verified", guided),
  ];
}

/** A model that knows the right query, but spends a call on any schema that it needs and was not given. */
function analyst({ request: query }: Question): (request: ModelRequest) => object {
  return (request) => {
    const used = request.messages.flatMap(({ content }) => content.map(({ name }) => name));
    const failure = request.messages.at(-1)?.content.find((block) => block.is_error);
    if (used.includes("run_mql")) return says(failure?.content ?? ANSWER);
    const unknown = collectionsOf(query).filter((collection) => !pathsIn(request, collection));
    if (unknown.length === 0 || used.includes("describe_collection")) return shows(query, query.show);
    return calls(...unknown.map((collection) => ["describe_collection", { collection }]));
  };
}
