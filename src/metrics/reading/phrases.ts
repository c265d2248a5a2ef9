/**
 * The closed set of English that the reader knows, by the role that a phrase plays. A word that is not here, in the
 * definitions, in a period or among the stored values sends the question to the model.
 */
const PHRASES = {
  /** Courtesies and fillers, which are the only words that may be dropped. */
  the: "the, our, company wide",
  opener: `hi, hey, hello, mango, ok, okay, so, quick question, quick one, what is, what was, what are, what were, whats,
    show, show me, show us, give me, give us, tell me, tell me about, get,
    get me, pull, pull up, check, can you, could you, can i get, can i see, can i have, could i get, could i see,
    may i see, do you know, i want, i need, i would like, i d like, to see, to know, let me see, let me know, remind me,
    what does, where are we on`,
  how: "how is, how was, how are, how were, hows, how do, how does, how did, how has, how have",
  is: "is, are, was, were",
  faring: "do, doing, done, going, look, perform, performing, performed",
  numbers: "numbers",
  filler: `please, pls, plz, thanks, do we have, did we have, have we had, we have, we had, are there, is there,
    were there, was there, there are, there were, there was, looking, looking like, look like, been, been like, figures, figure, stats`,
  /** These fit only what adds up from events: "customers did we get" are new ones. */
  gained: `did we get, did we make, did we do, did we take, did we see, did we receive, did we bring in, have we got,
    have we made, have we done, have we received, we got, we made, came in`,
  howMany: "how many, number of, total number of, count of, no of, # of",
  howMuch: "how much, how much is, how much was, how much in, amount of",
  tally: "count",
  total: "total, overall, sum of",
  inTotal: "in total, altogether",
  /** Opens a follow-up. */
  also: "and, now, what about, how about, same for, same but, same thing for, but, and now, and what about",
  that: "that, it, this, those, them, make that, make it",
  instead: "instead, same",
  and: "and, as well as",
  or: "or",
  by: "by, split by, broken down by, broken out by, grouped by, breakdown by, for each, for every, in each, across, each",
  split: "split, break down, break, breakdown, breakdown of, a breakdown of, group",
  downBy: "down by",
  per: "per, every",
  in: "in, for, during, on",
  over: "over, within",
  from: "from",
  asOf: "as of, as at, at",
  via: "via, through, with, at, of, among",
  /** Before a period. "Through November" is up to its end. */
  of: "of, at",
  only: "only, just",
  except: `excluding, exclude, excl, except, except for, without, not, not in, not from, non, other than, apart from,
    outside, outside of, but not, leaving out, not counting, not including`,
  my: "my, mine",
  now: "now, right now, current, currently, at the moment, as of now",
  allTime: "all time, of all time, ever, since the beginning",
  trend: "trend, trends, trend of, trend in, trend for, trending, trended, over time",
  plot: "plot, chart, graph, chart of, graph of, a chart of, a graph of, as a chart, as a graph",
  versus: "vs, versus, v, against, compared to, compared with",
  compare: "compare",
  to: "to, with, and",
  yearEarlier: `a year ago, a year earlier, a year before, same period last year, same time last year, this time last year`,
  periodBefore: "previous period, prior period, period before",
  top: "top, highest, largest, biggest, most",
  bottom: "bottom, lowest, smallest, least, fewest",
  which: "which, what",
  has: "has, have, had, with, got, is, was, are, were, brought in, generated, made",
  who: "who, who has, who have",
  list: "list, list of, a list of, who are, who were",
  whoIs: "who is, who was, which is, which are, which was, which were",
  whichOnes:
    "who, which ones, who are they, who were they, list them, who is behind this, who is behind that",
  why: `why, why is, why was, why are, why were, why did, why has, why have, how come, explain, what drove, what caused,
    what is driving, what is behind, what happened to`,
  moved: `drop, dropped, drop in, fall, fell, fallen, fall in, decline, declined, decline in, dip, dipped, dip in, down,
    go down, went down, decrease, decreased, decrease in, rise, rose, risen, rise in, up, go up, went up, increase,
    increased, increase in, jump, jumped, jump in, spike, spiked, spike in, grow, grew, change, changed, change in,
    lower, higher, so low, so high`,
  target: `vs target, versus target, against target, compared to target, compared with target, vs targets,
    against targets, on track, on target, are we on track, are we on target, is on track, on track for,
    are we on track for, are we on track with`,
  toHit:
    "to hit target, to hit our target, to hit the target, to hit our targets, to meet target, to meet our target",
  scorecard: `how are we doing, how did we do, how is business, how was business, how is the business doing, scorecard,
    how are things, kpis, key metrics`,
  unusual: `anything unusual, anything weird, anything odd, anything strange, anything off, anomalies, any anomalies,
    anything out of the ordinary, what is unusual, what looks unusual, what stands out`,
};

export type Role = keyof typeof PHRASES;

/** Words that change what is asked. A stored value that is spelt like one is not taken for it without more. */
const LOADED = `a all am an any are average avg be before after between can do gross he if is last late max me mean median min
  more most net never new next no none nor old one other first same since to under until us was we yes`;
/** After a metric these name another figure, as in "MRR growth". */
const DERIVED = `actual budget change churn conversion forecast gap goal growth margin mix percent profit rate ratio retention share target
  value volume`;

export const ROLES = new Map<string, Role[]>();
for (const [role, phrases] of Object.entries(PHRASES) as [Role, string][]) {
  for (const phrase of phrases.split(/,\s+/)) ROLES.set(phrase, [...(ROLES.get(phrase) ?? []), role]);
}
ROLES.set(",", ["and", "filler"]);

const LOADED_WORDS = new Set(LOADED.split(/\s+/));
const DERIVED_WORDS = new Set(DERIVED.split(/\s+/));

export function isEnglish(phrase: string): boolean {
  return ROLES.has(phrase) || LOADED_WORDS.has(phrase);
}

export function mayMeanMore(phrase: string): boolean {
  return isEnglish(phrase) || DERIVED_WORDS.has(phrase);
}
