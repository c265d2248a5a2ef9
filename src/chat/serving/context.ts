import { MangoError } from "../../base/errors.js";
import { clip } from "../../base/text.js";
import { listOf, MAX_LIST_BYTES } from "../../lists/list.js";
import { pastedList } from "../../lists/pasted.js";
import { doubtsAbout, isListFile, readList } from "../../lists/read.js";
import type { AttachedList } from "../../tools/attached-list.js";
import { patiently } from "../answering/patience.js";
import type { Message, OtherMessage, Platform, Remark, SharedFile } from "../port/platform.js";
import type { Conversation, PastTurn } from "../turns/history.js";
import { isWordless } from "../turns/intent.js";
import type { Carried, Turn } from "../turns/turns.js";
import { conversationOf, earlierTurns, isOutsideThread, type MessageJob } from "./jobs/turn-job.js";
import type { Desk } from "./services.js";

const MAX_LINKS = 5;
const MAX_LISTS = 5;
const CARRIED_REMARKS = 10;
const CARRIED_CHARS = 8_000;
/** The question of a message that is nothing but a list. It may be the answer to what Mango asked back. */
const ONLY_A_LIST = "Here is a list.";
const BLANK_QUOTE = "I could not read the message that this one quotes.";

/** A question with everything that came with it. */
interface Context {
  text: string;
  conversation: Conversation;
  lists: AttachedList[];
  /** What to store with the turn. */
  record: Pick<Partial<Turn>, "question" | "typed" | "adopted" | "carried">;
}

export async function contextOf(desk: Desk, job: MessageJob, signal: AbortSignal): Promise<Context> {
  const { message } = job;
  const [{ past, carried }, thread, links] = await Promise.all([
    patiently(() => pastOf(desk, job), { signal }),
    threadOf(desk, job),
    linksOf(desk.platform, message),
  ]);
  const asked = new Set(past.map(({ exchange }) => exchange.question));
  const brought = [...(message.quotes ?? []), ...links.read];
  const others = [...(thread ?? []), ...brought].filter(({ text }) => text.trim() && !asked.has(text));
  const meant =
    !message.text.trim() || (past.length === 0 && isWordless(message)) ? questionAmong(others) : undefined;
  const pasted = pastedList((meant ?? message).text);

  const own = [message, ...brought]
    .flatMap(({ files = [] }) => files)
    .concat(pasted ? fileOf(pasted.list) : []);
  const earlier = thread?.findLast(({ files }) => files.some(isList))?.files.filter(isList) ?? carried.files;
  // Called into a thread, Mango also names the other files there, which the question may be about.
  const unreadable =
    past.length > 0 ? [] : (thread ?? []).flatMap(({ files }) => files.filter((file) => !isList(file)));
  const attached = await listsOf(desk.platform, [...own, ...unreadable.slice(-MAX_LISTS)], earlier);
  const text = (pasted ?? meant ?? message).text || (own.some(isList) ? ONLY_A_LIST : "");

  const remarks = distinct([...carried.remarks, ...others.filter((each) => each !== meant)]);
  const isQuoteBlank = message.quotes?.some((quote) => !quote.text && quote.files.length === 0);
  const unread = [...(isQuoteBlank ? [BLANK_QUOTE] : []), ...links.unread, ...attached.unread];
  if (!text && (isQuoteBlank || own.length > 0)) throw new MangoError(unread.join(" "));
  const quotesUnknown = message.repliesTo !== undefined && !job.quoted && !message.quotes?.length;
  const hasUnread = unread.length > 0 || ((quotesUnknown || thread?.length === 0) && past.length === 0);
  const standsAlone =
    !past.at(-1)?.clarifies && !hasUnread && !quotesUnknown && own.length + brought.length === 0;
  // With no model nothing can be a follow-up, so a voice chat then answers from memory as a DM does.
  const outsideThread =
    standsAlone && isOutsideThread(job) && (message.channel.kind === "dm" || !desk.services.model);

  // A thread between one person and Mango is not read again, so what its follow-ups need goes with the turn.
  const lasting = remarks.filter(({ via, isApp }) => isApp || via !== "thread");
  const carries = { remarks: firstAndLast(lasting), files: attached.files };
  return {
    text,
    conversation: { past, remarks, unread, hasUnread, outsideThread },
    lists: attached.lists,
    record: {
      ...(text !== message.text && { question: text, typed: message.text }),
      ...(meant?.id && { adopted: meant.id }),
      ...(!outsideThread && lasting.length + attached.files.length > 0 && { carried: carries }),
    },
  };
}

async function pastOf({ services }: Desk, job: MessageJob): Promise<{ past: PastTurn[]; carried: Carried }> {
  const filter = earlierTurns(job);
  const [past = [], carried] = filter
    ? await Promise.all([services.turns.past(filter), services.turns.carried(filter)])
    : [];
  return { past, carried: carried ?? { remarks: [], files: [] } };
}

/** Undefined if the thread holds nothing but this person's questions. */
async function threadOf({ platform, threads }: Desk, job: MessageJob): Promise<OtherMessage[] | undefined> {
  if (job.message.position !== "inside" || job.solo) return undefined;
  const messages = await platform.earlierMessages(job.message);
  const people = messages.flatMap(({ userId }) => userId ?? []);
  if (messages.length > 0)
    await patiently(() => threads.hear(conversationOf(job), people, { complete: true }));
  return messages;
}

async function linksOf(
  platform: Platform,
  message: Message,
): Promise<{ read: OtherMessage[]; unread: string[] }> {
  const { links = [] } = message;
  const found = await Promise.all(
    links.slice(0, MAX_LINKS).map((link) => platform.linkedMessage(message, link)),
  );
  const read = found.flatMap((each) => each ?? []);
  const missed = links.length - read.length;
  const which = missed === 1 ? "a linked message" : `${missed} linked messages`;
  const rule = `I follow up to ${MAX_LINKS} links, and only to what others wrote in this channel`;
  return { read, unread: missed > 0 ? [`I did not read ${which}: ${rule}.`] : [] };
}

/** What a bare mention points at: the message that it quotes, or else the last that asks something. */
function questionAmong(messages: OtherMessage[]): OtherMessage | undefined {
  const written = messages.filter(({ isApp }) => !isApp);
  const last = written.at(-1);
  const questions = written.filter(({ text }) => /[?？؟]/.test(text));
  // A lone word, such as "anyone?", only repeats the question before it.
  const question = questions.findLast(({ text }) => /\S\s+\S/.test(text)) ?? questions.at(-1);
  return last?.via === "thread" ? (question ?? last) : last;
}

/** The question's own lists or, if it has none, those from earlier in the conversation. */
async function listsOf(
  platform: Platform,
  own: SharedFile[],
  earlier: SharedFile[],
): Promise<{ files: SharedFile[]; lists: AttachedList[]; unread: string[] }> {
  const isOwn = own.some(isList);
  const wanted = (isOwn ? own.filter(isList) : earlier).slice(0, MAX_LISTS);
  const unread = own
    .filter((file) => !wanted.includes(file))
    .map(
      ({ name }) =>
        `I did not read ${name}: I read only CSV, TSV and .xlsx files and pasted tables, ${MAX_LISTS} at most.`,
    );
  const found = { files: [] as SharedFile[], lists: [] as AttachedList[], unread };
  for (const file of wanted) {
    const { name, rows } = file;
    try {
      found.lists.push(
        rows
          ? listOf(name, rows)
          : await readList(name || "Attached list", await platform.download(file, MAX_LIST_BYTES)),
      );
      found.files.push(file);
    } catch (error) {
      // A question about its own list cannot be answered without it. A later one may be about something else.
      if (isOwn || !(error instanceof MangoError)) throw error;
      unread.push(error.message);
    }
  }
  if (isOwn) unread.push(...found.lists.flatMap(doubtsAbout));
  return found;
}

/** In a channel shared with another organisation, Slack gives no name. */
function isList({ name, rows }: SharedFile): boolean {
  return rows !== undefined || name === "" || isListFile(name);
}

function fileOf({ name, columns, rows }: AttachedList): SharedFile {
  return { name, rows: [columns, ...rows] };
}

/** Also drops the ids and files, which the model is not given. */
function distinct(messages: Remark[]): Remark[] {
  const remarks = messages.map(({ author, text, via, isApp }) => ({
    author,
    text,
    via,
    ...(isApp && { isApp }),
  }));
  return [
    ...new Map(remarks.map((each) => [`${each.author}\n${clip(each.text, CARRIED_CHARS)}`, each])).values(),
  ];
}

function firstAndLast(remarks: Remark[]): Remark[] {
  const kept = [...remarks.slice(0, 1), ...remarks.slice(1).slice(1 - CARRIED_REMARKS)];
  return kept.map((each) => ({ ...each, text: clip(each.text, CARRIED_CHARS) }));
}
