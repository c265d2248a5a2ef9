import { MangoError } from "../../base/errors.js";
import type { Cell } from "../../render/table/table.js";
import type { Asker, Policy } from "../access/policy.js";
import type { Platform } from "../port/platform.js";
import type { Attachment, Reply, ReplyTable } from "../port/reply.js";
import type { CommandServices } from "./services.js";

/** Who gives a command, and where. */
export interface Caller {
  services: CommandServices;
  policy: Policy;
  /** Their `userKey`. */
  user: string;
  /** These two are absent in the terminal. */
  asker?: Asker;
  platform?: Platform;
  /** Runs slow work once the command's reply is out, and shows its reply to the caller alone. */
  followUp?: (work: (signal: AbortSignal) => Promise<Reply>) => void;
  /** Adds files to the command's reply, where the platform allows that. */
  attach?: (files: Attachment[]) => void;
  /** What a command starts with here. */
  prefix: string;
}

/** Throws a `MangoError` to refuse. `argument` is all the text after the command's name. */
export type Handler = (caller: Caller, argument: string) => Promise<Reply>;

interface CommandArgument {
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
  /** Whether it makes sense only in Slack or Discord. */
  needsChannel?: boolean;
  run: Handler;
}

export function tableOf(title: string, columns: string[], rows: Cell[][], notes: string[] = []): ReplyTable {
  const numeric = columns.map((_, column) => rows.some((row) => typeof row[column] === "number"));
  return { title, columns, numeric, rows, rowCount: rows.length, truncated: false, notes };
}

export function requireTeacher({ services, policy }: Caller): void {
  if (!policy.canTeach)
    throw new MangoError(`Only teachers can do that here. To become one, ask ${services.access.contact}.`);
}

export function unquoted(text: string): string {
  return /^["“'‘`](.+)["”'’`]$/s.exec(text)?.[1] ?? text;
}
