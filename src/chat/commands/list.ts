export interface CommandArgument {
  name: string;
  description: string;
  required: boolean;
  /** Whether it names a collection, which a platform may autocomplete. */
  collection?: boolean;
}

export interface CommandSpec {
  name: string;
  description: string;
  /** A command's text is its name and these values in order, joined by spaces. */
  arguments: readonly CommandArgument[];
}

const when = { name: "when", description: "Such as hourly, daily 9:00 or weekdays 9am", required: true };
const question = { name: "question", description: "The question to ask", required: true };
const collection = { name: "collection", description: "A collection's name", collection: true };

export const COMMANDS = [
  { name: "help", description: "What Mango can do", arguments: [] },
  {
    name: "stats",
    description: "Document counts and storage sizes",
    arguments: [{ ...collection, required: false }],
  },
  {
    name: "collections",
    description: "List the collections",
    arguments: [{ name: "glob", description: "A pattern, such as order*", required: false }],
  },
  {
    name: "describe",
    description: "A collection's fields and indexes",
    arguments: [{ ...collection, required: true }],
  },
  {
    name: "remember",
    description: "Save one of the team's definitions",
    arguments: [{ name: "text", description: "The definition", required: true }],
  },
  {
    name: "memory",
    description: "List or search verified questions and notes",
    arguments: [{ name: "words", description: "What to look for", required: false }],
  },
  {
    name: "forget",
    description: "Remove a verified question or a note",
    arguments: [{ name: "id", description: "Its id, from the memory command", required: true }],
  },
  { name: "schedule", description: "Post an answer here on a schedule", arguments: [when, question] },
  {
    name: "watch",
    description: "Post here when a verified question finds rows",
    arguments: [when, question],
  },
  { name: "schedules", description: "List this channel's schedules and watches", arguments: [] },
  {
    name: "unschedule",
    description: "Remove a schedule or a watch",
    arguments: [{ name: "id", description: "Its id, from the schedules command", required: true }],
  },
  { name: "usage", description: "Questions, tokens and votes", arguments: [] },
] as const satisfies readonly CommandSpec[];

export type CommandName = (typeof COMMANDS)[number]["name"];
