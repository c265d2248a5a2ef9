import { didYouMean } from "../../base/suggest.js";
import { quote } from "../../base/text.js";
import { inWords } from "../../english/names.js";
import { offeredMetrics } from "../../metrics/offered.js";
import { sampleQuestions } from "../../metrics/reading/suggestions.js";
import { type Term, termsOf } from "../../metrics/terms.js";
import { termsText } from "../answering/suggestions.js";
import { replyOf } from "../port/reply.js";
import { type CommandSpec, type Handler, tableOf, unquoted } from "./call.js";

/** More terms than this are listed in a table, without how they are worked out. */
const MAX_IN_FULL = 8;
const NO_FILE = "Whoever runs Mango can draft some with `mango init`.";

const fold = (text: string): string => inWords(text).toLowerCase();

const definitions: Handler = async ({ services: { database }, policy }, argument) => {
  const all = await termsOf(database, policy.hide);
  if (all.length === 0) return replyOf({ text: `There are no definitions here. ${NO_FILE}` });
  const word = unquoted(argument.trim());
  const isNamed = ({ names }: Term): boolean => names.some((name) => fold(name).includes(fold(word)));
  const isMentioned = ({ meaning }: Term): boolean => fold(meaning).includes(fold(word));
  const terms = [...new Set([...all.filter(isNamed), ...all.filter(isMentioned)])];
  if (terms.length === 0) {
    const advice = didYouMean(word, [...new Set(all.flatMap(({ names }) => names))]);
    return replyOf({ text: `Nothing is defined for ${quote(word)}.${advice}` });
  }
  if (word && terms.length <= MAX_IN_FULL) return replyOf({ text: termsText(terms) });
  const rows = terms.map(({ names: [name = ""], kind, meaning, workings }) => [
    name,
    kind,
    meaning || workings,
  ]);
  return replyOf({ tables: [tableOf("Definitions", ["Term", "Kind", "Meaning"], rows)] });
};

const metrics: Handler = async (caller, argument) => {
  const reply = await listMetrics(caller, argument);
  const { fault } = caller.services.live;
  if (!fault) return reply;
  const { collections = [], fields = [], rows = [] } = caller.policy.hide;
  const mayRead = !fault.isOfPolicy && collections.length + fields.length + rows.length === 0;
  const cause = mayRead ? fault.cause : "Whoever runs Mango will find the cause in its log.";
  const notice = `The latest edit of the definitions file was refused, so the last good definitions are in force. ${cause}`;
  return { ...reply, notices: [...reply.notices, notice] };
};

const listMetrics: Handler = async ({ services: { database }, policy }) => {
  const offered = await offeredMetrics(database, policy.hide);
  if (offered.length === 0) return replyOf({ text: `There are no metrics here. ${NO_FILE}` });
  const rows = offered.map(({ name, synonyms, description = "", dimensions }) => [
    synonyms.length > 0 ? `${name} (${synonyms.join(", ")})` : name,
    description,
    dimensions.join(", "),
  ]);
  const notes = (await sampleQuestions({ database, hide: policy.hide }))
    .slice(0, 1)
    .map((question) => `Try: ${question}`);
  return replyOf({ tables: [tableOf("Metrics", ["Metric", "Meaning", "By"], rows, notes)] });
};

export const DEFINITION_COMMANDS: CommandSpec[] = [
  { name: "metrics", description: "The figures that you can ask for by name", arguments: [], run: metrics },
  {
    name: "definitions",
    description: "What the team's terms mean",
    arguments: [{ name: "word", description: "A term, such as revenue", required: false }],
    run: definitions,
  },
];
