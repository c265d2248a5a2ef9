import pLimit from "p-limit";
import { questionKey } from "../../english/wording.js";
import { folded } from "../../english/words.js";
import { type Example, needsContext, SHARED, thumbsDown } from "../../memory/entry.js";
import { obstacleText } from "../../memory/obstacle.js";
import { identityOf, type Scope } from "../../tools/context.js";
import type { Asker, Policy } from "../access/policy.js";
import { staleWatches } from "../schedules/audit.js";
import type { ScheduleServices } from "../schedules/services.js";
import { type Known, memoryUnder } from "../teaching/services.js";
import type { Turn } from "../turns/turns.js";
import { replayStateOf, UNBADGED } from "./state.js";

const DAYS = 30;
const TURNS_READ = 5_000;
const OFTEN = 3;
const CHECKS_AT_ONCE = 4;

/** In the order that they are listed. */
export const FINDINGS = {
  thumbs_down: "Thumbs-downs",
  disputed: "Disputed",
  held_back: "Held back",
  watch: "Watches to look at",
  failed: "Failed questions",
  frequent: "Asked often, with no verified answer",
  synonym: "Words to add as synonyms",
  replaced: "Replaced",
} as const;

/** One thing that a teacher should look at. */
export interface Finding {
  kind: keyof typeof FINDINGS;
  question: string;
  /** Of the example or the watch, if there is one. */
  id?: string;
  /** For the operator: the channel whose own memory holds it, and where its commands must be given. */
  scope?: string;
  /** What is the matter, as a clause. */
  problem: string;
  /** What teachers gave as the reason for a thumbs-down. */
  reasons?: string[];
  /** How often it was asked. */
  count?: number;
  /** What to do, as a sentence. */
  advice: string;
}

/** With no `asker` it is the operator, who sees every channel's turns. */
export interface Reviewer {
  services: ScheduleServices;
  policy: Policy;
  asker?: Asker | undefined;
  prefix: string;
}

/** What went wrong and what is asked often, within the reviewer's scope. It calls no model. */
export async function review(reviewer: Reviewer): Promise<Finding[]> {
  const { services, policy, asker } = reviewer;
  const [turns, watches] = await Promise.all([turnsFor(reviewer), staleWatches(services, policy, asker)]);
  const others = asker
    ? []
    : (await services.memory.scopes()).filter((scope) => !policy.scope.read.includes(scope));
  const findings = [
    ...(await memoryFindings(reviewer, policy.scope, policy.scope.read)),
    ...watches.map(({ id, question, reason, advice }): Finding => ({
      kind: "watch",
      id,
      question,
      problem: reason,
      advice,
    })),
    ...(await turnFindings(turns, await memoryUnder(services, policy))),
    ...synonymFindings(turns),
  ];
  for (const scope of others) {
    const own = await memoryFindings(reviewer, { read: [SHARED, scope], write: scope }, [scope]);
    findings.push(...own.map((finding) => ({ ...finding, scope })));
  }
  const order = Object.keys(FINDINGS);
  return findings.sort(
    (a, b) => order.indexOf(a.kind) - order.indexOf(b.kind) || (b.count ?? 0) - (a.count ?? 0),
  );
}

async function memoryFindings(reviewer: Reviewer, scope: Scope, listed: string[]): Promise<Finding[]> {
  const known = await memoryUnder(reviewer.services, { ...reviewer.policy, scope });
  const examples = await known.recall.examplesWhere(
    (example) => example.votes.length > 0 && listed.includes(example.scope),
  );
  const found = await pLimit(CHECKS_AT_ONCE).map(examples, (example) =>
    exampleFindings(example, known, reviewer),
  );
  return found.flat();
}

async function exampleFindings(
  example: Example,
  known: Known,
  { prefix, asker }: Reviewer,
): Promise<Finding[]> {
  const { _id: id, question } = example;
  const { obstacle, unbadged } = await replayStateOf(example, known);
  const askAgain = "Ask it again, and approve the new answer.";
  const keep = `${prefix}keep ${id}`;
  const orKeep = `${askAgain} If it is right as it is: ${keep}`;
  if (!obstacle) {
    const advice = unbadged === "warned" ? orKeep : askAgain;
    return unbadged ? [{ kind: "held_back", id, question, problem: UNBADGED[unbadged], advice }] : [];
  }
  const finding = (kind: Finding["kind"], advice: string): Finding[] => [
    { kind, id, question, problem: obstacleText(obstacle), advice },
  ];
  const { code, detail } = obstacle;
  switch (code) {
    case "withdrawn": {
      const reasons = (asker ? known.recall.reasonsFor(example) : (example.reasons ?? [])).map(
        ({ text }) => text,
      );
      const isMended = await known.recall
        .sameQuestion(question)
        .then((answer) => answer && !known.recall.obstacleTo(answer));
      const advice = isMended
        ? `It has another verified answer now, so you can ${prefix}forget ${id}.`
        : `Ask it again and approve a right answer, or if this one is right: ${keep}`;
      return finding("thumbs_down", advice).map((each) => ({ ...each, reasons }));
    }
    case "replaced":
      return finding("replaced", `To bring it back: ${keep}. To remove it: ${prefix}forget ${id}`);
    case "disputed":
      return finding(
        "disputed",
        `Compare it with ${detail}, using ${prefix}memory ID. If this one is right: ${keep}`,
      );
    case "corrected":
      return finding(
        "disputed",
        `If the later answer is right: ${prefix}adopt ${detail}. If this one is: ${keep}`,
      );
    case "note":
    case "rule":
    case "defined":
    case "note_removed":
    case "doubted":
      return finding("held_back", orKeep);
    default:
      // One that could never be replayed is only a guide, and its approval said so.
      return example.obstacle || needsContext(example) ? [] : finding("held_back", askAgain);
  }
}

async function turnsFor({ services, policy, asker }: Reviewer): Promise<Turn[]> {
  const since = new Date(Date.now() - DAYS * 86_400_000);
  const answered = {
    "outcome.past": { $exists: true },
    stopped: { $exists: false },
    run: { $exists: false },
  };
  if (!asker) return services.turns.recent(since, answered, TURNS_READ);
  const { platform, channel } = asker;
  const here = {
    "channel.id": channel.id,
    "channel.privateThread": channel.privateThread ?? { $exists: false },
  };
  const inScope = { $or: [{ "outcome.scope": { $in: policy.scope.read } }, here] };
  // A question or a failure from under another policy may name what is hidden here.
  return services.turns.recent(
    since,
    { ...answered, ...inScope, platform, "outcome.past.policy": identityOf(policy.hide) },
    TURNS_READ,
  );
}

async function turnFindings(turns: Turn[], { recall }: Known): Promise<Finding[]> {
  const isUnlisted = ({ ballots, outcome }: Turn): boolean => {
    const downs = ballots.filter(({ vote }) => vote === "down");
    // A teacher's thumbs-down on a query is in memory, until it is settled or forgotten.
    const isInMemory = Boolean(outcome?.lesson ?? outcome?.replayed) && downs.some(({ teaches }) => teaches);
    return downs.length > 0 && !isInMemory;
  };
  const findings: Finding[] = [];
  for (const same of byQuestion(turns)) {
    const [{ question, outcome }] = same as [Turn];
    const count = same.length;
    if (same.some(isUnlisted)) {
      const problem = "an answer got a thumbs-down that changed nothing in memory";
      findings.push({
        kind: "thumbs_down",
        question,
        problem,
        advice: "Ask it again, and vote on the answer or save a note.",
      });
    }
    // The newest turn comes first, so a question that has been answered since is not listed as failed.
    if (outcome?.reply.status === "failed") {
      const advice = outcome.passing ? "Ask it again." : "Mend the cause, and ask it again.";
      const failures = same.filter((turn) => turn.outcome?.reply.status === "failed").length;
      findings.push({
        kind: "failed",
        question,
        count: failures,
        problem: outcome.reply.text.replaceAll(/\\(?=\W)/g, ""),
        advice,
      });
    }
    const byModel = same.filter((turn) => turn.outcome?.source === "model" && turn.outcome.past?.opens);
    const answer =
      byModel.length >= OFTEN && outcome?.source === "model" ? await recall.sameQuestion(question) : false;
    if (answer === undefined || (answer && thumbsDown(answer).length > 0)) {
      const advice = "Approve a right answer, or define a metric for it.";
      findings.push({
        kind: "frequent",
        question,
        count,
        problem: `it was asked ${count} times in ${DAYS} days`,
        advice,
      });
    }
  }
  return findings;
}

/** The words that sent questions to the model, which then only asked for metrics. */
function synonymFindings(turns: Turn[]): Finding[] {
  const uses = new Map<string, string[][]>();
  for (const { words = [], metrics = [] } of turns.flatMap(({ outcome }) => outcome?.unknownWords ?? [])) {
    for (const word of new Set(words.map(folded))) uses.set(word, [...(uses.get(word) ?? []), metrics]);
  }
  return [...uses].map(([word, { length: count }]) => ({
    kind: "synonym",
    question: word,
    count,
    problem: `it sent ${count} ${count === 1 ? "question" : "questions"} to the model, which asked for ${[...new Set(uses.get(word)?.flat())].join(", ")}`,
    advice: "If it is another name for a metric or a field, add it to that one's synonyms in mango.yml.",
  }));
}

function byQuestion(turns: Turn[]): Turn[][] {
  const groups = new Map<string, Turn[]>();
  for (const turn of turns) {
    const key = questionKey(turn.question);
    const group = groups.get(key) ?? [];
    group.push(turn);
    groups.set(key, group);
  }
  return [...groups.values()];
}
