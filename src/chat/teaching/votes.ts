import { isDeepStrictEqual } from "node:util";
import { type Example, exampleId, isVerified, type Vote } from "../../memory/entry.js";
import { obstacleText } from "../../memory/obstacle.js";
import { unlessDown } from "../../memory/probes.js";
import { isWarned } from "../../memory/replay/doubts.js";
import { surveyOf } from "../../memory/replay/survey.js";
import { admit, operatorPolicy, type Policy } from "../access/policy.js";
import type { Action, Reply } from "../port/reply.js";
import type { Outcome } from "../turns/outcome.js";
import type { Ballot, Turn } from "../turns/turns.js";
import { effectsOf, excerpt } from "./note-effects.js";
import { replacedNotice } from "./rulings.js";
import { type Known, memoryUnder, type TeachingServices } from "./services.js";
import { type Audience, type Taught, together, told } from "./taught.js";
import { peopleNamedIn } from "./vouchers.js";

const LOCAL_PLATFORMS = new Set(["terminal", "library"]);

/** A turn whose votes are being turned into memory. */
interface Voted extends Audience {
  services: TeachingServices;
  turn: Turn;
  outcome: Outcome;
  votes: Vote[];
}

/** A reply with what awaits a vote, or what the votes did. */
export function withVoteNotices(
  { reply, notes }: Outcome,
  taught: string[] = notes.map(pendingNotice),
  offers: Action[] = [],
): Reply {
  const named = peopleNamedIn(taught);
  return {
    ...reply,
    notices: [...reply.notices, ...taught],
    ...(named.length > 0 && { people: [...(reply.people ?? []), ...named] }),
    ...(offers.length > 0 && { actions: [...offers, ...(reply.actions ?? [])] }),
  };
}

/** Records a vote and brings memory in line with the turn's votes. `show` gets the reply as it then reads. */
export async function castVote(
  services: TeachingServices,
  { _id: id, outcome }: Turn,
  { added, ...ballot }: Omit<Ballot, "at"> & { added: boolean },
  show: (reply: Reply, turn: Turn) => unknown,
): Promise<void> {
  if (outcome?.reply.status !== "answered" || outcome.source === "none") return;
  await services.turns.cast(id, { ...ballot, at: new Date() }, added);
  // Only a new vote saves, so that taking one back never revives what was forgotten.
  const cast = added && ballot.teaches ? ballot.vote : undefined;

  // Another replica may record a vote meanwhile, and the last to finish must have seen them all.
  for (let synced: Ballot[] | undefined; ;) {
    const turn = await services.turns.get(id);
    if (!turn?.outcome || isDeepStrictEqual(turn.ballots, synced)) return;
    synced = turn.ballots;
    const { platform } = turn;
    const prefix = LOCAL_PLATFORMS.has(platform) ? "/" : "/mango ";
    const voted = { services, turn, outcome: turn.outcome, votes: votesOf(turn), platform, prefix };
    await saveVotes(voted, cast);
    const { notices, offers } = await report(voted, cast);
    await services.turns.setTaught(id, notices, offers);
    await show(withVoteNotices(turn.outcome, notices, offers), { ...turn, taught: notices, offers });
  }
}

/** A person's several skin tones are one vote. */
function votesOf({ _id: on, askedAt, ballots }: Turn): Vote[] {
  const counted = ballots.filter(({ teaches }) => teaches).reverse();
  const byVoter = new Map(
    counted.map(({ user, vote, at }) => [`${vote} ${user}`, { user, vote, on, at, askedAt }]),
  );
  return [...byVoter.values()];
}

async function saveVotes(
  { services: { memory }, turn, outcome, votes }: Voted,
  cast: Vote["vote"] | undefined,
): Promise<void> {
  const { lesson, replayed, notes } = outcome;
  const own = lesson && exampleId(lesson);
  if (lesson && own) await memory.setVotes(own, turn._id, votes, cast && { lesson, vote: cast });
  if (replayed && replayed.id !== own) {
    // Any teacher may stop a wrong replay, but only its own scope vouches for an example.
    await memory.setVotes(
      replayed.id,
      turn._id,
      replayed.isOwn ? votes : votes.filter(({ vote }) => vote === "down"),
    );
  }
  await Promise.all(notes.map((note) => memory.setVotes(note.id, turn._id, votes)));
}

async function report(voted: Voted, cast: Vote["vote"] | undefined): Promise<Taught> {
  const { services, turn, outcome, votes } = voted;
  if (votes.length === 0) {
    const unheard = `Only teachers' votes change my memory. To become one, ask ${services.access.contact}.`;
    return {
      notices: [...outcome.notes.map(pendingNotice), ...(turn.ballots.length > 0 ? [unheard] : [])],
      offers: [],
    };
  }
  const policy = policyOf(voted);
  if (!policy) return told("Thanks. Your vote is counted.");
  const id = outcome.lesson ? exampleId(outcome.lesson) : outcome.replayed?.id;
  const known = await memoryUnder(services, policy);
  const notes = await Promise.all(outcome.notes.map((note) => noteReport(voted, note, known)));
  if (!id)
    return notes.length > 0
      ? together(notes)
      : told("Thanks. This answer ran no query, so my memory is unchanged.");

  const example = known.recall.peek(id);
  if (example?.kind !== "example") return together([told("This answer was removed from memory."), ...notes]);
  if (known.recall.obstacleTo(example)?.code === "withdrawn")
    return together([withdrawal(voted, example), ...notes]);
  if (!outcome.lesson && !outcome.replayed?.isOwn) {
    return told(
      "Thanks. This was verified elsewhere, and only there does a thumbs-up count, so my memory is unchanged.",
    );
  }
  if (cast === "up" && outcome.lesson) {
    await services.memory.prefer(example);
    await unlessDown(takeSurvey(voted, example, known));
  }
  return together([await approval(voted, id, await memoryUnder(services, policy)), ...notes]);
}

/** Taken only now, since it costs queries and most answers get no vote. */
async function takeSurvey({ services }: Voted, example: Example, { inspector }: Known): Promise<void> {
  if (example.obstacle && !example.corrects) return;
  const survey = await surveyOf(example, await inspector.fitOf(example), inspector);
  await services.memory.change([example._id], { $set: { survey } });
}

/** The channel's policy of this moment, if it still admits the asker. */
function policyOf({ services: { access }, turn }: Voted): Policy | undefined {
  const policy = LOCAL_PLATFORMS.has(turn.platform) ? operatorPolicy(access) : admit(access, turn);
  return "refusal" in policy ? undefined : policy;
}

async function noteReport(
  voted: Voted,
  { id, text }: Outcome["notes"][number],
  known: Known,
): Promise<Taught> {
  const note = known.recall.peek(id);
  if (note?.kind !== "note" || !isVerified(note)) return told(`Note not saved: ${text}`);
  return together([told(`Note saved to memory: ${text}`), await effectsOf(note, known, voted)]);
}

function withdrawal({ outcome, votes, prefix }: Voted, { _id: id, votes: all }: Example): Taught {
  const wasApproved = outcome.replayed !== undefined || all.some(({ vote }) => vote === "up");
  const isMine = votes.some(({ vote }) => vote === "down");
  const state = wasApproved
    ? "Withdrawn from memory while it has a thumbs-down"
    : "Marked as wrong, so I will not learn from it";
  const why = isMine ? ` Tell me what is wrong: ${prefix}why ${id} REASON` : "";
  if (!wasApproved) return told(`${state} (${id}).${why}`);
  return told(
    `${state} (${id}). If it is right after all, a teacher can settle that with ${prefix}keep ${id}.${why}`,
    ["It is right", `keep ${id}`],
  );
}

async function approval(voted: Voted, id: string, known: Known): Promise<Taught> {
  const { outcome, platform, prefix } = voted;
  const { recall } = known;
  const example = recall.peek(id) as Example;
  const standing = recall.obstacleTo(example);
  const obstacle = standing ?? example.obstacle ?? outcome.misfit;
  const words = outcome.varies?.map(excerpt).join(", ");
  const use = obstacle
    ? `It will ${standing ? "not" : "guide later answers, but not"} be replayed: ${obstacleText(obstacle)}.`
    : `The same question now runs on live data with no model call.${words ? ` These words can vary: ${words}.` : ""}`;
  const replaced = outcome.lesson ? recall.replacedBy(example) : [];
  const saved = `Saved to memory (${id}). ${use}`;
  const caveat = standing
    ? "To settle that"
    : !obstacle && isWarned(example) && "It has no badge while it draws a warning. If that does no harm";
  return together([
    caveat ? told(`${saved} ${caveat}: ${prefix}keep ${id}`, ["It is right", `keep ${id}`]) : told(saved),
    ...replacedNotice(replaced, platform).map((notice) => told(notice)),
    ...(await correctionOffer(voted, example, known)),
  ]);
}

/** Offers a follow-up as the answer to its thread's first question, if that was verified, marked wrong or unclear. */
async function correctionOffer(
  { services, outcome, prefix }: Voted,
  example: Example,
  { recall }: Known,
): Promise<Taught[]> {
  const { _id: id, corrects } = example;
  const opening = corrects && outcome.opening && (await services.turns.get(outcome.opening));
  if (!corrects || !opening) return [];
  const old = await recall.sameQuestion(corrects.question);
  const wasReplayed = opening.outcome?.source !== "model" || (old !== undefined && isVerified(old));
  const wasDoubted =
    old !== undefined ||
    opening.outcome?.past?.clarifies ||
    opening.ballots.some(({ vote }) => vote === "down");
  if (!wasReplayed && !wasDoubted) return [];
  const offer = `Is this the right answer to ${excerpt(corrects.question)}? To make it so: ${prefix}adopt ${id}`;
  const adopt: [string, string] = ["Make it the answer", `adopt ${id}`];
  if (!wasReplayed) return [told(offer, adopt)];
  const hold = `If it is only a follow-up: ${prefix}keep ${id}. Until then, the earlier answer is not replayed.`;
  return [told(`${offer}. ${hold}`, adopt, ["Keep the earlier answer", `keep ${id}`])];
}

function pendingNotice({ text }: { text: string }): string {
  return `A thumbs-up saves this note: ${text}`;
}
