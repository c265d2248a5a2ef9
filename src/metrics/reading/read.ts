import { DateTime } from "luxon";
import { isToolError } from "../../base/tool-error.js";
import { tokenize } from "../../english/tokens.js";
import { plainWording } from "../../english/wording.js";
import type { Database } from "../../mongo/database.js";
import { isUnreachable } from "../../store/connect.js";
import type { Clock } from "../../time/named-periods.js";
import type { Hide, TurnContext } from "../../tools/context.js";
import { type Call, callsOf } from "./calls.js";
import type { Draft } from "./draft.js";
import { draftOf, followedUp, mayInherit } from "./follow-up.js";
import { GRAMMAR } from "./grammar.js";
import { lex, type Lexed, targetedIn } from "./lexemes.js";
import { parse } from "./parser.js";
import { isEnglish } from "./phrases.js";
import { type Understood, requestOf } from "./request.js";
import { type Vocabulary, vocabularyOf } from "./vocabulary.js";

const MAX_LENGTH = 300;
/** A look-up that takes longer is not worth the model call that it may save. */
const LOOK_UP_MS = 5_000;
const MOST_TARGETS = 4;

const ABILITIES =
  /^(?:what (?:else )?can (?:i|we) ask(?: you)?(?: about)?|what can you (?:do|answer|tell me)|(?:what|which) metrics (?:do we have|are there|are available|are defined|do you know))$/i;
const DEFINITION = [
  /^how (?:do|did) (?:we|you) (?:define|calculate|compute|measure|count|work out) (.+)$/i,
  /^how (?:is|are) (.+) (?:defined|calculated|computed|measured|counted|worked out)$/i,
  /^what (?:does|do) (.+) (?:mean|include|count)$/i,
  /^(?:what do we mean by|what counts as|define|(?:what is |whats )?(?:the |our )?definition of) (.+)$/i,
];
const RECORD = /^(?:tell me (?:more |everything )?about|what do we know about|who is|look up|lookup) (.+)$/i;

/** Who asks, and when. */
export interface Asking {
  database: Database;
  hide?: Hide | undefined;
  signal?: AbortSignal | undefined;
  turn?: TurnContext | undefined;
  /** The one call of the answer that the question may follow up on. */
  earlier?: Call | undefined;
}

/** The calls that a message stands for. */
export interface Reading {
  calls: Call[];
  /** What the calls ask, unless they look up a term or a record. Such a call is a guess, which its result must bear out. */
  request?: Understood;
  /**
   * How it bears on the earlier call: it changes that one, or says all that that one said, or else leaves open whether
   * that one's period or filter still holds.
   */
  bearing: "follows" | "alone" | "open";
}

/** Why a message was not read. */
export interface Miss {
  calls?: undefined;
  /** The words that mean nothing here. With none, the words are known and do not fit together in exactly one way. */
  unknown: string[];
  lexed?: Lexed;
  /** Why its words could not be looked up. */
  cause?: string;
}

/** Reads a message with no model. Every word must be accounted for, in one way only. */
export async function readQuestion(question: string, asking: Asking): Promise<Reading | Miss> {
  if (question.length > MAX_LENGTH) return { unknown: [] };
  const text = plainWording(question);
  const term = DEFINITION.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  if ((term !== undefined && !isOnlyEnglish(term)) || ABILITIES.test(text)) {
    const input = term === undefined ? {} : { term: withoutArticle(term) };
    return { calls: [{ tool: "describe_definitions", input }], bearing: "alone" };
  }
  const name = RECORD.exec(text)?.[1];
  const { metrics } = asking.database.definitions;
  // After an answer, "tell me about Acme" asks for Acme's record, and not for that answer's share of it.
  const read =
    metrics.size > 0
      ? await readMetrics(text, /^tell me about/i.test(text) ? { ...asking, earlier: undefined } : asking)
      : { unknown: [] };
  if (read.calls || !name || isOnlyEnglish(name) || /^(?:our|my) /i.test(name)) return read;
  return {
    calls: [{ tool: "find_record", input: { name: name.replace(/^["“](.*)["”]$/, "$1") } }],
    bearing: "alone",
  };
}

/** "Tell me about the first one" names no record. */
function isOnlyEnglish(text: string): boolean {
  return tokenize(text).every(({ value }) => isEnglish(value));
}

function withoutArticle(term: string): string {
  return term.replace(/^(?:an?|the|our) /i, "").replace(/^["“'](.*)["”']$/, "$1");
}

async function readMetrics(text: string, asking: Asking): Promise<Reading | Miss> {
  const { database, turn, hide = turn?.hide, signal = new AbortController().signal } = asking;
  const clock: Clock = {
    now: DateTime.fromJSDate(turn?.now ?? new Date(), { zone: database.timeZone }),
    team: database.definitions.calendar,
  };
  try {
    return await database.serve({ signal, turn }, async (running) => {
      const vocabulary = await vocabularyOf(database, hide);
      const earlier = asking.earlier && (await draftOf(asking.earlier, vocabulary, clock));
      const caps = { ...running.caps, maxTimeMS: Math.min(running.caps.maxTimeMS, LOOK_UP_MS) };
      const lookUp = { ...running, reader: vocabulary.reader, caps };
      const lexed = await lex(text, vocabulary, earlier?.figures ?? [], clock.now, lookUp);
      return onlyReading(lexed, earlier, vocabulary, clock) ?? { unknown: lexed.unknown, lexed };
    });
  } catch (error) {
    if (!isToolError(error) || isUnreachable(error)) throw error;
    return { unknown: [], cause: error.message };
  }
}

function onlyReading(
  lexed: Lexed,
  earlier: Draft | undefined,
  vocabulary: Vocabulary,
  clock: Clock,
): Reading | undefined {
  const readings = new Map<string, Reading>();
  for (const said of lexed.unknown.length === 0 ? parse(lexed, GRAMMAR) : []) {
    const isWhole = said.figures.length > 0 || said.aim === "scorecard" || said.aim === "unusual";
    const asksOfAll =
      said.aim === "target" &&
      !isWhole &&
      !said.isFollowUp &&
      !earlier?.figures.every(({ metric }) => metric.target);
    // "Who churned?" asks about the period in view.
    const drillsIn =
      said.aim === "behind" &&
      earlier !== undefined &&
      said.period === undefined &&
      said.demands.length === 0;
    const follows = !asksOfAll && (said.isFollowUp === true || !isWhole || drillsIn);
    const own = asksOfAll ? { ...said, figures: targetedIn(vocabulary) } : said;
    const draft = follows ? earlier && followedUp(earlier, said, clock) : own;
    const request =
      draft && !(asksOfAll && draft.figures.length > MOST_TARGETS) && requestOf(draft, lexed.scopes, clock);
    if (!request) continue;
    if (request.choices.some(({ doubt }) => doubt)) return undefined;
    const calls = callsOf(request);
    const isOpen = earlier ? mayInherit(earlier, said) : true;
    const bearing = follows ? "follows" : isOpen && request.figures.length > 0 ? "open" : "alone";
    readings.set(JSON.stringify(calls), { calls, request, bearing });
  }
  const [only, another] = readings.values();
  return another ? undefined : only;
}
