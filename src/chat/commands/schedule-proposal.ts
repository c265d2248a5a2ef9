import { MangoError } from "../../base/errors.js";
import { proposedOrder } from "../schedules/propose.js";
import type { Turn } from "../turns/turns.js";
import { type Caller, type Handler, unquoted } from "./call.js";
import { askerOf, nextRunsText, setUp } from "./schedule-setup.js";

/** What the Confirm button runs. Its argument is the id of the turn that made the proposal. */
export const confirm: Handler = async (caller, argument) => {
  const { platform, channel, user } = askerOf(caller);
  const turn = await caller.services.turns.get(unquoted(argument));
  const proposal = turn?.platform === platform && turn.channel.id === channel.id && turn.outcome?.proposal;
  if (!proposal) throw new MangoError("I made no such proposal in this channel.");
  if (turn.user.id !== user.id)
    throw new MangoError("Only the person who asked for that schedule can confirm it.");
  return (await setUp(caller, proposedOrder(proposal))).reply;
};

/** A thumbs-up from the asker confirms a turn's proposal. Returns a plain sentence for the foot of its reply. */
export async function confirmProposal(caller: Caller, { outcome, user }: Turn): Promise<string | undefined> {
  if (!outcome?.proposal || user.id !== caller.asker?.user.id) return undefined;
  try {
    const { schedule } = await setUp(caller, proposedOrder(outcome.proposal));
    return `Confirmed, and scheduled as ${schedule._id}. ${nextRunsText(schedule, caller.services.timeZone)}`;
  } catch (error) {
    if (error instanceof MangoError) return `Not scheduled: ${error.message}`;
    throw error;
  }
}
