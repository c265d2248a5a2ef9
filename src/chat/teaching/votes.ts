import { isDeepStrictEqual } from "node:util";
import { type Entry, exampleId, isVerified, type Vote } from "../../memory/entry.js";
import type { Reply } from "../port/reply.js";
import type { Outcome } from "../turns/outcome.js";
import type { Ballot, Turn } from "../turns/turns.js";
import type { TeachingServices } from "./services.js";

/** A reply with what awaits a vote, or what the votes did. */
export function withVoteNotices(
  { reply, notes }: Outcome,
  taught: string[] = notes.map(pendingNotice),
): Reply {
  return { ...reply, notices: [...reply.notices, ...taught] };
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
  // Only a new thumbs-up saves, so that taking a vote back never revives what was forgotten.
  const saves = added && ballot.vote === "up" && ballot.teaches;

  // Another replica may record a vote meanwhile, and the last to finish must have seen them all.
  for (let synced: Ballot[] | undefined; ;) {
    const turn = await services.turns.get(id);
    if (!turn?.outcome || isDeepStrictEqual(turn.ballots, synced)) return;
    synced = turn.ballots;
    const taught = await teach(services, turn, turn.outcome, saves);
    await services.turns.setTaught(id, taught);
    await show(withVoteNotices(turn.outcome, taught), turn);
  }
}

async function teach(
  { memory, access }: TeachingServices,
  turn: Turn,
  outcome: Outcome,
  saves: boolean,
): Promise<string[]> {
  const votes = votesOf(turn);
  const { lesson, replayed } = outcome;
  const id = lesson ? exampleId(lesson) : replayed?.id;
  // Any teacher may stop a wrong replay, but only its own scope vouches for an example.
  const counted = replayed?.isOwn === false ? votes.filter(({ vote }) => vote === "down") : votes;
  const example = id ? await memory.setVotes(id, turn._id, counted, saves ? lesson : undefined) : undefined;
  const notes = await Promise.all(outcome.notes.map((note) => memory.setVotes(note.id, turn._id, votes)));

  if (votes.length === 0) {
    const unheard = `Only teachers' votes change my memory. To become one, ask ${access.contact}.`;
    return [...outcome.notes.map(pendingNotice), ...(turn.ballots.length > 0 ? [unheard] : [])];
  }
  const noteNotices = outcome.notes.map(({ text }, index) => {
    const note = notes[index];
    return `${note && isVerified(note) ? "Note saved to memory" : "Note not saved"}: ${text}`;
  });
  if (example && isVerified(example) && counted.length === 0) {
    return [
      "Thanks. This was verified elsewhere, and only there does a thumbs-up count, so my memory is unchanged.",
    ];
  }
  if (id) return [exampleNotice(example, votes), ...noteNotices];
  return noteNotices.length > 0
    ? noteNotices
    : ["Thanks. This answer ran no query, so my memory is unchanged."];
}

/** A person's several skin tones are one vote. */
function votesOf({ _id: on, askedAt, ballots }: Turn): Vote[] {
  const counted = ballots.filter(({ teaches }) => teaches).reverse();
  const byVoter = new Map(
    counted.map(({ user, vote, at }) => [`${vote} ${user}`, { user, vote, on, at, askedAt }]),
  );
  return [...byVoter.values()];
}

function exampleNotice(example: Entry | undefined, votes: Vote[]): string {
  if (example?.kind !== "example") {
    return isVerified({ votes })
      ? "This answer was removed from memory."
      : "Marked as wrong, so I will not learn from it.";
  }
  if (!isVerified(example)) return `Withdrawn from memory while it has a thumbs-down (${example._id}).`;
  const use = example.obstacle
    ? `It will guide later answers, but not be replayed: ${example.obstacle}.`
    : "The same question now runs on live data with no model call.";
  return `Saved to memory (${example._id}). ${use}`;
}

function pendingNotice({ text }: { text: string }): string {
  return `A thumbs-up saves this note: ${text}`;
}
