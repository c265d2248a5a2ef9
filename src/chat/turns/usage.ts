import type { Document } from "mongodb";

/** Adds up the turns that `filter` selects into a `Usage` for each value of `key`, the busiest first. Refusals and silent runs are not counted. */
export function usagePipeline(since: Date, filter: Document, key: unknown): Document[] {
  const countIf = (condition: object): object => ({ $sum: { $cond: [condition, 1, 0] } });
  const isAnswered = { $eq: ["$outcome.reply.status", "answered"] };
  const votes = (vote: string): object => {
    const ballots = { $filter: { input: "$ballots", cond: { $eq: ["$$this.vote", vote] } } };
    return { $sum: { $size: { $setUnion: { $map: { input: ballots, in: "$$this.user" } } } } };
  };
  const counted = {
    $or: [{ "outcome.past": { $exists: true } }, { "outcome.modelCalls": { $gt: 0 } }],
    "run.silent": { $ne: true },
  };
  return [
    { $match: { ...filter, askedAt: { $gte: since }, ...counted } },
    {
      $group: {
        _id: key,
        questions: { $sum: 1 },
        answered: countIf(isAnswered),
        fromMemory: countIf({ $and: [isAnswered, { $in: ["$outcome.source", ["memory", "metric"]] }] }),
        tokens: { $sum: { $add: ["$outcome.tokens.input", "$outcome.tokens.output"] } },
        up: votes("up"),
        down: votes("down"),
      },
    },
    { $sort: { questions: -1, _id: 1 } },
  ];
}
