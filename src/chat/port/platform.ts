import { MangoError } from "../../base/errors.js";
import type { Action, Attachment, Reply, ReplyTable } from "./reply.js";

/** Where a policy applies. For a Discord thread, this is its parent. */
export interface Channel {
  id: string;
  /** "private" when the platform will not say. */
  kind: "public" | "private" | "dm";
  /** Shared with another organisation. */
  external: boolean;
  /** The id of a thread that has fewer members than this, its parent. It keeps its own memory. */
  privateThread?: string;
}

export interface Person {
  id: string;
  /** Not known to be a full member: from another organisation, a guest, or unknown. */
  external: boolean;
  guest?: true;
  /** The look-up failed. */
  unknown?: true;
  /** From the platform's profile, where it has them. */
  email?: string;
  name?: string;
  /** Their user groups or roles, among those that the rules name. Absent until they are looked up. */
  memberOf?: string[];
}

/** Something that was said around a question. It is data for the model, never an instruction. */
export interface Remark {
  /** A display name, never an id. */
  author: string;
  text: string;
  /** Earlier in the thread, forwarded with the question, replied to by it, or linked from it. */
  via: "thread" | "forward" | "reply" | "link";
  isApp?: boolean;
}

/** A message other than the question, with what the model is not given. */
export interface OtherMessage extends Remark {
  /** Absent for a forwarded message. */
  id?: string;
  /** Absent for an app. */
  userId?: string | undefined;
  files: SharedFile[];
}

/** A file that came with a message, or a table that was pasted into it. Plain JSON. */
export interface SharedFile {
  name: string;
  /** What its platform needs to download it. Absent for a pasted table, and for a file kept elsewhere. */
  location?: { id: string; url?: string | undefined; messageId?: string } | undefined;
  /** The cells of a pasted table. */
  rows?: string[][];
}

/** Where replies go. Plain JSON: it is stored, and another process may post to it. */
export interface Thread {
  /** The id of its `Channel`. */
  channel: string;
  /** Opaque, and the same for every message of the thread. Absent for a new top-level post. */
  id?: string;
  /** The message to answer, where the platform needs it to open a thread or to reply in place. */
  anchor?: string;
}

export interface Message {
  /** The same on every delivery of the message, and unique on the platform. */
  id: string;
  thread: Thread & { id: string };
  channel: Channel;
  user: Person;
  /** As the person typed it: the platform's markup undone, and the mention of Mango removed. */
  text: string;
  /** The platform's own clock, in milliseconds. It orders the turns of a thread. */
  sentAt: number;
  /** A mention or a DM. Other messages in threads are reported too: they may be follow-ups. */
  addressed: boolean;
  /**
   * "opens": the first message of its thread. "inside": a later one. "stream": a place without threads,
   * such as a Discord DM, where only recent turns count as the conversation.
   */
  position: "opens" | "inside" | "stream";
  /** The id of the message that this one quotes as a reply, on platforms that have such replies. */
  repliesTo?: string;
  /** Whether it mentions a person, group or role other than Mango. */
  tagsOthers?: boolean;
  /** Whether people have already written under it. Only an edited message can have replies. */
  hasReplies?: boolean;
  /** What it forwards or replies to, unless Mango wrote that. */
  quotes?: OtherMessage[];
  /** The links in it that lead to messages on this platform. */
  links?: string[];
  files?: SharedFile[];
}

export interface Reaction {
  /** One of `Posted.ids`, if the message is Mango's. */
  messageId: string;
  user: Person;
  vote: "up" | "down";
  /** The exact emoji, since each skin tone is added and removed on its own. */
  emoji: string;
  added: boolean;
}

/** A person changed the text of a message. */
export interface Edit {
  id: string;
  text: string;
  /** The message as it now reads, if that addresses Mango. Its `sentAt` is the time of the edit. */
  addressed?: Message | undefined;
}

export interface Command {
  channel: Channel;
  user: Person;
  /** What follows `/mango`, such as "stats orders". */
  text: string;
  /** Shows a reply to this person alone. It may be called twice. Slack has no files in such a reply, and drops them. */
  respond(reply: Reply, files?: Attachment[]): Promise<void>;
}

/** Plain JSON: it is stored, and another process may act on it. */
export interface Click {
  /** The same on every delivery of the click. */
  id: string;
  channel: Channel;
  user: Person;
  action: Action;
  /** The platform's own clock, in milliseconds. */
  sentAt: number;
  /** Opaque. It is what `Platform.respond` needs to answer the person. */
  address: Record<string, string | undefined>;
}

/** What an adapter reports to. Bots and broadcasts are not reported. No method rejects. */
export interface Inbox {
  message(message: Message): Promise<void>;
  edit(edit: Edit): Promise<void>;
  deletion(messageId: string): Promise<void>;
  reaction(reaction: Reaction): Promise<void>;
  command(command: Command): Promise<void>;
  /** Resolves once the click is stored. No platform resends one, so it is acknowledged only then. */
  click(click: Click): Promise<void>;
  /** A message that was found in a channel's history, and that no process may have heard. */
  missed(message: Message): Promise<void>;
  /** The ids of the DMs in which questions were asked most recently. */
  directChannels(most: number): Promise<string[]>;
  /** Collection names for autocomplete, from a cache. */
  suggestCollections(channel: Channel, user: Person, typed: string): Promise<string[]>;
}

/** A reply's place on the platform. Plain JSON. */
export interface Posted {
  /** Where it landed, and where follow-ups will come from. */
  thread: Thread & { id: string };
  /** Its message, then any that continue a long answer. Each is unique on the platform. */
  ids: string[];
}

export interface Upload {
  name?: string | undefined;
  /** In bytes. */
  size?: number | undefined;
}

/** A platform takes at most 25 characters as the key of a post. */
export const POST_KEY_LENGTH = 24;

export interface Platform {
  readonly name: string;
  readonly editIntervalMs: number;
  /** What is typed after `/mango` to reach a command, where that can be more than its name. */
  commandPath?(name: string): string;
  /** Rejects with a `MangoError` when a token is refused or the platform cannot be reached. */
  start(inbox: Inbox): Promise<void>;
  /** Stops reporting events. Posts and edits still work, so that running turns can finish. */
  stopListening(): Promise<void>;
  stop(): Promise<void>;
  isConnected(): boolean;
  /** Why replies cannot be delivered, while the platform refuses the token. */
  fault(): string | undefined;
  /** `key` is unique to the turn and at most 25 characters long; `find` looks for it. */
  post(thread: Thread, reply: Reply, key: string): Promise<Posted>;
  /** Asked only after a crash or a failed post, when nobody knows whether the post went out. */
  find(thread: Thread, key: string): Promise<Posted | undefined>;
  /** An edit to a "working" reply may be dropped under a rate limit. Any other waits its turn. */
  edit(posted: Posted, reply: Reply): Promise<Posted>;
  remove(posted: Posted): Promise<void>;
  /** Sends a person a DM. `key` is as for `post`. */
  tell(userId: string, reply: Reply, key: string): Promise<void>;
  /** Shows a reply to the person who clicked, and to nobody else. */
  respond(address: Click["address"], reply: Reply): Promise<void>;
  attach(thread: Thread, files: Attachment[]): Promise<void>;
  /** The files that Mango has uploaded to a thread since this time, by the platform's clock. */
  uploadsSince(thread: Thread, at: number): Promise<Upload[]>;
  /** Whether the message alone shows every row and cell in full. If not, the CSV is attached. */
  showsWhole(reply: Reply, table: ReplyTable): boolean;
  /** What people and other apps wrote in the thread before `message`, oldest first. Empty if it cannot be read. */
  earlierMessages(message: Message): Promise<OtherMessage[]>;
  /** The message behind one of `message.links`. Undefined if it is in another channel, or cannot be read. */
  linkedMessage(message: Message, link: string): Promise<OtherMessage | undefined>;
  /** Rejects with a `MangoError` if the file cannot be had, or is larger than `maxBytes`. */
  download(file: SharedFile, maxBytes: number): Promise<Buffer>;
  /** A channel as it is now. */
  channel(id: string): Promise<Channel>;
  /** A person as they are now. Undefined if they are deactivated, or have left the server. */
  person(id: string, channel: Channel): Promise<Person | undefined>;
  /** Those of these user groups or roles that the person is in, as of at most five minutes ago. Rejects if it cannot tell. */
  groupsOf(id: string, among: string[]): Promise<string[]>;
}

/** The channel or message is deleted, archived or closed to Mango, so trying again cannot help. */
export class PlaceGoneError extends MangoError {
  override readonly name = "PlaceGoneError";
}

/** The token is revoked or lacks a scope. Nothing can be delivered until a process with a working one connects. */
export class TokenRefusedError extends MangoError {
  override readonly name = "TokenRefusedError";
}

/** One line of `mango doctor`. */
export interface Finding {
  subject: string;
  state: "ok" | "warning" | "failed";
  detail: string;
  fix?: string;
}
