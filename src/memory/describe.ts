import { z } from "zod";
import { didYouMean } from "../base/suggest.js";
import { quote } from "../base/text.js";
import { calendarText, plainTerm, type Term, termsAbout, termsOf } from "../metrics/terms.js";
import type { Database } from "../mongo/database.js";
import { isOrdinary } from "../time/units.js";
import type { ToolContext } from "../tools/context.js";
import { type Tool, tool } from "../tools/tool.js";

export const DESCRIBE_DEFINITIONS = "describe_definitions";

export interface Overview {
  calendar: string;
  rules: string[];
  notes: string[];
  metrics: Term[];
  /** What is left out of every query. */
  defaults: Term[];
}

export interface TermDescription {
  term: string;
  /** The term itself first, then what it rests on. */
  terms: Term[];
  /** With no `terms`: that nothing is defined, and the nearest names. */
  advice?: string;
}

/** `describe_definitions`, or none if nothing is defined. `notesFor` gives the team's notes that the caller may read. */
export function definitionTools(
  database: Database,
  notesFor: (topic: string, context: ToolContext) => Promise<string[]> = async () => [],
): Tool[] {
  const { calendar, rules, metrics: defined, collections } = database.definitions;
  if (isOrdinary(calendar) && rules.length + defined.size + collections.size === 0) return [];
  const describe = tool({
    name: DESCRIBE_DEFINITIONS,
    description:
      "The team's calendar, rules, notes and metrics, which every query must follow; or how one term is worked out.",
    input: z.strictObject({ term: z.string().max(300).nullish() }),
    progress: () => "Reading the definitions",
    reads: () => [],
    showsValues: false,
    offered: async (hide) => (await termsOf(database, hide)).length > 0,
    async handler({ term }, context): Promise<Overview | TermDescription> {
      const [all, notes] = await Promise.all([
        termsOf(database, context.turn?.hide),
        notesFor(term ?? "", context),
      ]);
      if (!term?.trim()) {
        const [metrics = [], defaults = []] = ["metric", "default"].map((kind) =>
          all.filter((each) => each.kind === kind),
        );
        return { calendar: calendarText(calendar), rules, notes, metrics, defaults };
      }
      const terms = termsAbout(term, [...all, ...notes.map((note) => plainTerm("note", "note", note))]);
      if (terms.length > 0) return { term, terms };
      const near = didYouMean(term, [...new Set(all.flatMap(({ names }) => names))]);
      return { term, terms, advice: `Nothing is defined for ${quote(term)}.${near}` };
    },
    toText: (data) =>
      "terms" in data
        ? (data.advice ?? data.terms.map(lineOf).join("\n"))
        : [
            data.calendar,
            ...data.rules.map((rule) => `Rule: ${rule}`),
            ...data.notes.map((note) => `Note: ${note}`),
            ...[...data.defaults, ...data.metrics].map(lineOf),
          ].join("\n"),
    // An MCP client has no other way to learn them.
    resultBudget: 40_000,
  });
  return [describe];
}

function lineOf({ names: [name], kind, meaning, workings }: Term): string {
  return [`${name} (${kind}):`, meaning, workings].filter(Boolean).join(" ");
}
