import type { Outcome, Proposal } from "../turns/outcome.js";

export const PROPOSE_SCHEDULE = "propose_schedule";

/** Adds the turn's last proposal to its outcome, if it made one. */
export function withProposal(
  outcome: Outcome,
  turnId: string,
  succeeded: { name: string; data: unknown }[],
): Outcome {
  const proposal = succeeded.findLast(({ name }) => name === PROPOSE_SCHEDULE)?.data as Proposal | undefined;
  if (!proposal?.summary) return outcome;
  const { reply } = outcome;
  const notice = `Not scheduled yet: ${proposal.summary} If you asked for this, confirm with the button or a thumbs-up.`;
  return {
    ...outcome,
    proposal,
    // The thumbs-up that confirms it must not also save "send me this every Monday" as a verified question.
    lesson: undefined,
    reply: {
      ...reply,
      notices: [...reply.notices, notice],
      actions: [
        { kind: "command", label: "Confirm", command: `confirm ${turnId}` },
        ...(reply.actions ?? []),
      ],
    },
  };
}
