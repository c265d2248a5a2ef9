import { MangoError } from "../../base/errors.js";
import { type Entry, type Example, type Lesson, type Note, thumbsDown } from "../../memory/entry.js";
import { heldBackBy, sentencesAbout } from "../../memory/holds.js";
import { obstacleText } from "../../memory/obstacle.js";
import { checkBefore } from "../../memory/replay/check.js";
import { unusedTerms } from "../../memory/terms.js";
import type { Policy } from "../access/policy.js";
import { excerpt } from "./note-effects.js";
import { type Known, type MemoryServices, memoryUnder } from "./services.js";
import { creditOf, vouchersOf } from "./vouchers.js";

/** A teacher who settles something, and where. */
export interface Judge {
  services: MemoryServices;
  policy: Policy;
  user: string;
  platform: string;
}

/** Rules that an example is right as it is, or that a note changes none of the questions that it holds back. */
export async function keep(judge: Judge, entry: Entry): Promise<string[]> {
  const known = await memoryUnder(judge.services, judge.policy);
  return entry.kind === "note" ? keepQuestions(judge, entry, known) : keepExample(judge, entry, known);
}

/** Makes an approved follow-up the answer to the first question of its thread. */
export async function adopt(judge: Judge, followUp: Example): Promise<string[]> {
  const { corrects, reasons: _reasons, replacedBy: _replacedBy, ...learned } = followUp;
  const { recall } = await memoryUnder(judge.services, judge.policy);
  if (!corrects || !recall.correctionsOf(corrects.question).includes(followUp)) {
    throw new MangoError("That is not an approved follow-up that awaits a ruling.");
  }
  requireOwn(judge, followUp);
  const { question, obstacle } = corrects;
  const terms = unusedTerms({ ...learned, question }, judge.services.database.definitions);
  const lesson = { ...learned, question, obstacle, earlier: [], terms };
  const notices = await settle(judge, lesson, `That is now the answer to ${excerpt(corrects.question)}`);
  if (!corrects.pattern) return notices;
  // The query that was corrected is the pattern's own, with other values.
  const vote = { user: judge.user, vote: "down", on: followUp._id, at: new Date() } as const;
  await judge.services.memory.setVotes(corrects.pattern, vote.on, [vote]);
  return [...notices, `The pattern that gave the first answer is withdrawn (${corrects.pattern}).`];
}

export function replacedNotice(replaced: Example[], platform: string): string[] {
  return replaced.map(
    (old) => `It replaces the answer approved ${creditOf(vouchersOf(old, platform))} (${old._id}).`,
  );
}

async function keepQuestions(judge: Judge, note: Note, { recall, inspector }: Known): Promise<string[]> {
  requireOwn(judge, note);
  const held = await heldBackBy(note, recall, inspector);
  if (held.length === 0) return ["That note holds back no question."];
  await judge.services.memory.change([note._id], {
    $addToSet: { kept: { $each: held.map(({ _id }) => _id) } },
  });
  return [
    `Kept ${held.length === 1 ? "1 verified question" : `${held.length} verified questions`}: this note no longer holds back a replay.`,
  ];
}

async function keepExample(judge: Judge, example: Example, known: Known): Promise<string[]> {
  const { memory } = judge.services;
  if (example.corrects && known.recall.correctionsOf(example.corrects.question).includes(example)) {
    requireOwn(judge, example);
    await memory.change([example._id], { $unset: { corrects: true } });
    return [`It stays a follow-up, and the answer to ${excerpt(example.corrects.question)} is as it was.`];
  }
  const { notes, rules } = await sentencesAbout(example, known.recall, known.inspector);
  if (example.scope === judge.policy.scope.write) {
    await settleSameVotes(judge, example, known);
    const lesson = {
      ...example,
      notes: notes.map(({ _id }) => _id),
      rules: rules.map(({ _id }) => _id),
      terms: unusedTerms(example, known.inspector.database.definitions),
      accepted: [
        ...new Set([example.accepted, example.doubts, example.unsettled].flatMap((marks) => marks ?? [])),
      ],
      isDoubted: false,
    };
    return settle(judge, lesson, `Kept the answer to ${excerpt(example.question)}`);
  }

  // A shared example is not this channel's to settle, but what holds it back only here is.
  const own = notes.filter(({ scope }) => scope === judge.policy.scope.write).map(({ _id }) => _id);
  await memory.change(own, { $addToSet: { kept: example._id } });
  await dismissCorrections(judge, example, known);
  const { recall, inspector } = await memoryUnder(judge.services, judge.policy);
  const { obstacle } = await checkBefore(recall.peek(example._id) as Example, recall, inspector);
  if (obstacle) requireOwn(judge, example);
  return [`Kept the answer to ${excerpt(example.question)} here.`];
}

/** A thumbs-down on a filled-in pattern is cast on the pattern's example too, so one ruling settles both. */
async function settleSameVotes({ services }: Judge, example: Example, { recall }: Known): Promise<void> {
  const turns = new Set(thumbsDown(example).map(({ on }) => on));
  const others = await recall.examplesWhere((other) => {
    const downs = thumbsDown(other);
    return other.scope === example.scope && downs.length > 0 && downs.every(({ on }) => turns.has(on));
  });
  await services.memory.change(
    others.map(({ _id }) => _id),
    { $set: { settledAt: new Date() } },
  );
}

async function settle(judge: Judge, lesson: Lesson, lead: string): Promise<string[]> {
  const { services, policy, user, platform } = judge;
  const id = await services.memory.settle(lesson, user);
  const settled = await memoryUnder(services, policy);
  await dismissCorrections(judge, settled.recall.peek(id) as Example, settled);
  const replaced = await services.memory.prefer(settled.recall.peek(id) as Example);

  const { recall, inspector } = await memoryUnder(services, policy);
  const { obstacle } = await checkBefore(recall.peek(id) as Example, recall, inspector);
  const use = obstacle
    ? `It will not be replayed: ${obstacleText(obstacle)}.`
    : "It runs on live data with no model call.";
  return [`${lead} (${id}). ${use}`, ...replacedNotice(replaced, platform)];
}

function dismissCorrections({ services, policy }: Judge, example: Example, { recall }: Known): Promise<void> {
  const pending = [
    ...recall.correctionsOf(example.question),
    ...recall.correctionsOf(example.question, example),
  ];
  const own = pending.filter(({ scope }) => scope === policy.scope.write);
  return services.memory.change(
    own.map(({ _id }) => _id),
    { $unset: { corrects: true } },
  );
}

function requireOwn({ policy }: Judge, { scope }: Entry): void {
  if (scope !== policy.scope.write)
    throw new MangoError("That one is shared by everyone, so settle it from a public channel.");
}
