import { describe, expect, it } from "vitest";
import { MangoError } from "../../src/base/errors.js";
import { PlaceGoneError, type Platform } from "../../src/chat/port/platform.js";
import { type Reply, replyOf } from "../../src/chat/port/reply.js";
import type { ChatServer } from "./chat-server.js";
import { connected, discord, listening, slack, tableOf } from "./harness.js";

interface Kind {
  name: string;
  server(): Promise<ChatServer>;
  platform(env: Record<string, string>): Platform;
}

const EVERY_MESSAGE = { DISCORD_MESSAGE_CONTENT: "on" };
const working = replyOf({ status: "working", steps: [{ label: "Counting orders", state: "running" }] });
const countries = tableOf(
  ["country", "orders"],
  [
    ["France", 12],
    ["Peru", 3],
  ],
  { title: "Orders by country", query: "db.orders.find({})" },
);
const paragraphs = (count: number) =>
  Array.from({ length: count }, (_, n) => `Paragraph ${n} ${"word ".repeat(60)}end.`);
const long = replyOf({ text: paragraphs(40).join("\n\n") });
const file = (name: string) => ({ kind: "csv" as const, name, content: Buffer.from(`\uFEFF${name}\r\n`) });

describe.each<Kind>([slack, discord])("$name", (kind) => {
  /** A question, and Mango's first reply to it. */
  async function asked(reply: Reply = working) {
    const context = await connected(kind, EVERY_MESSAGE);
    const question = context.server.mention("How many orders?");
    const { thread } = await context.inbox.heard(question);
    const posted = await context.platform.post(thread, reply, "turn-1");
    return { ...context, question, thread, posted, shown: () => context.server.replies(question) };
  }

  describe("hearing", () => {
    it("reports a mention, and shows nothing for it", async () => {
      const { server, inbox } = await connected(kind);
      const question = server.mention("Is “total” > 5 & <paid>?");
      expect(await inbox.heard(question)).toMatchObject({
        thread: { channel: server.channels.public, id: question.thread },
        channel: { id: server.channels.public, kind: "public", external: false },
        user: { id: server.users.ann, external: false },
        text: 'Is "total" > 5 & <paid>?',
        sentAt: expect.closeTo(Date.now(), -5),
        addressed: true,
        position: "opens",
      });
      expect((await inbox.heard(server.mention(""))).text).toBe("");
      expect(server.calls.post).toBe(0);
    });

    it("tells DMs and private channels from public ones", async () => {
      const { server, inbox, platform } = await connected(kind);
      const direct = await inbox.heard(server.dm("How many?"));
      const secret = await inbox.heard(server.mention("How many?", { channel: server.channels.private }));
      expect(direct).toMatchObject({ addressed: true, channel: { kind: "dm" }, user: { external: false } });
      expect(secret.channel.kind).toBe("private");
      for (const { channel } of [direct, secret]) expect(await platform.channel(channel.id)).toEqual(channel);
    });

    it("reports a follow-up in the thread where the reply landed, after what came before", async () => {
      const { server, inbox, question, posted, platform } = await asked();
      server.say("I get 40", { thread: question, user: server.users.bob });
      server.say("Deployed", { thread: question, user: server.users.bot });
      const followUp = await inbox.heard(server.say("And last week?", { thread: question }));
      server.say("Too late", { thread: question });

      expect(followUp).toMatchObject({
        thread: { id: posted.thread.id },
        addressed: false,
        position: "inside",
      });
      expect(followUp.sentAt).toBeGreaterThan((await inbox.heard(question)).sentAt);
      expect(await platform.earlierMessages(followUp)).toMatchObject([
        { userId: server.users.ann, author: "Ann", text: "How many orders?" },
        { userId: server.users.bob, author: "Bob", text: "I get 40" },
        { isApp: true, text: "Deployed" },
      ]);
      server.fail("history", "refusal");
      expect(await platform.earlierMessages(followUp)).toEqual([]);
    });

    it("ignores bots, itself, chatter and @everyone", async () => {
      const { server, inbox, question } = await asked();
      server.mention("From a bot", { user: server.users.bot });
      server.say("Lunch?");
      server.say("@everyone look", { thread: question });
      const last = server.mention("Last", { thread: question });
      await inbox.heard(last);
      expect(new Set(inbox.messages.map(({ id }) => id))).toEqual(new Set([question.id, last.id]));
    });

    it("reports thumbs in any tone, on a reply from before a restart", async () => {
      const { server, platform, posted, shown, question } = await asked();
      await platform.stop();
      const { inbox } = await listening(kind.platform(server.env));
      server.react(question, "up");
      server.react(shown()[0], "up", { user: server.users.bot });
      server.react(shown()[0], "up", { tone: 3 });
      server.react(shown()[0], "up", { tone: 3, remove: true });
      server.react(shown()[0], "down");

      const vote = { messageId: posted.ids[0], user: { id: server.users.ann, external: false } };
      await expect
        .poll(() => inbox.reactions)
        .toMatchObject([
          { ...vote, vote: "up", added: true },
          { ...vote, vote: "up", added: false },
          { ...vote, vote: "down", added: true },
        ]);
      expect(inbox.reactions[1].emoji).toBe(inbox.reactions[0].emoji);
    });

    it("runs a command once among replicas, for the asker alone", async () => {
      const { server, inbox } = await connected(kind);
      await listening(kind.platform(server.env), inbox);
      inbox.commandReply = replyOf({ tables: [countries] });
      const text = "schedule daily 9:00 Which orders are > 5?";
      expect(await server.command(text, { channel: server.channels.private })).toMatch(/France[ |]+12/);
      expect(inbox.commands).toMatchObject([
        { text, channel: { kind: "private" }, user: { id: server.users.ann } },
      ]);
      expect(server.calls.post).toBe(0);
    });

    it("shows a command's long table in several messages", async () => {
      const { server, inbox } = await connected(kind);
      const rows = Array.from({ length: 90 }, (_, n) => [
        `items.details.field_${n}`,
        "string, null or a number",
      ]);
      inbox.commandReply = replyOf({ tables: [tableOf(["path", "types"], rows)] });
      expect((await server.command("describe orders")).match(/field_\d+/g)).toHaveLength(90);
    });

    it("recovers a dropped socket, with what was said meanwhile", async () => {
      const { server, inbox, platform } = await connected(kind);
      expect(platform.isConnected()).toBe(true);
      server.dropSockets();
      await inbox.heard(server.mention("Still there?"));
      await expect.poll(() => platform.isConnected()).toBe(true);
    });

    it("still writes after it has stopped listening", async () => {
      const { server, inbox, platform, posted, shown } = await asked();
      await platform.stopListening();
      const late = server.mention("Too late");
      await platform.edit(posted, replyOf({ text: "Twelve." }));
      expect([shown()[0].text, platform.isConnected()]).toEqual(["Twelve.", false]);
      expect(inbox.messages.map(({ id }) => id)).not.toContain(late.id);
    });

    it("names a refused token and an unreachable service, without the secret", async () => {
      const server = await kind.server();
      const setting = Object.keys(server.env)[0];
      const refused = listening(kind.platform({ ...server.env, [setting]: "wrong-secret" }));
      await expect(refused).rejects.toThrow(new RegExp(`^\\w+ refused ${setting}( \\(invalid_auth\\))?\\.$`));

      server.fail("connect", "outage", Infinity);
      const error = await listening(kind.platform(server.env)).catch((cause) => cause);
      expect(error).toBeInstanceOf(MangoError);
      expect(error.message).toMatch(/^\w+ could not be reached \(.*\)\.$/);
    });
  });

  describe("writing", () => {
    it("edits one message from progress to the answer, its table and its query", async () => {
      const { platform, posted, shown } = await asked();
      await platform.edit(posted, { ...working, tables: [countries] });
      const steps = [{ label: "Counting orders", state: "done" as const }];
      await platform.edit(posted, replyOf({ text: "**France** leads.", tables: [countries], steps }));

      expect(shown()).toMatchObject([{ id: posted.ids[0], topLevel: false }]);
      expect(shown()[0].history).toEqual([
        "⏳ Counting orders",
        expect.stringMatching(/^⏳ Counting orders.*France[ |]+12/s),
        expect.stringMatching(/^France leads\..*by country.*Peru[ |]+3/s),
      ]);
      expect(shown()[0].text + shown()[0].folded).toContain("db.orders.find({})");
    });

    it("answers a DM in the DM", async () => {
      const { server, inbox, platform } = await connected(kind);
      const question = server.dm("How many?");
      await platform.post((await inbox.heard(question)).thread, replyOf({ text: "Twelve." }), "k");
      expect((await server.answerTo(question)).text).toBe("Twelve.");
    });

    it("tells a person in a DM, and knows when they have left", async () => {
      const { server, platform } = await connected(kind);
      const { bob } = server.users;
      await platform.tell(bob, replyOf({ text: "Your watch is paused." }), "k");
      expect(server.directMessages(bob)).toMatchObject([{ text: "Your watch is paused." }]);

      const channel = await platform.channel(server.channels.public);
      expect(await platform.person(bob, channel)).toEqual({
        id: bob,
        external: false,
        ...(server.name === "slack" && { name: "Bob", email: "ubob@example.com" }),
      });
      server.deactivate(bob);
      expect(await platform.person(bob, channel)).toBeUndefined();
    });

    it("reports a click on a command's button, also under a private response", async () => {
      const actions = [{ kind: "command" as const, label: "Forget", command: "forget a1" }];
      const { server, inbox, shown } = await asked(replyOf({ text: "Sure?", actions }));
      inbox.commandReply = replyOf({ text: "Again?", actions });
      const click = server.click(shown()[0], "Forget", { user: server.users.bob });
      expect(await server.until(() => click.shown[0])).toBe("Again?");
      server.click(undefined, "Forget", { user: server.users.bob });

      const reported = {
        user: { id: server.users.bob },
        channel: { id: server.channels.public },
        action: { command: "forget a1" },
      };
      await expect.poll(() => inbox.clicks).toMatchObject([reported, reported]);
      expect(shown()[0].text).toBe("Sure?");
    });

    it("posts a report at the top level, with its files and follow-ups in its thread", async () => {
      const { server, inbox, platform } = await connected(kind);
      const posted = await platform.post(
        { channel: server.channels.other },
        replyOf({ text: "Report" }),
        "k",
      );
      const [report] = server.posts(server.channels.other);
      await platform.attach(posted.thread, [file("a.csv"), file("b.csv")]);
      expect(server.files(report)).toMatchObject(
        ["a.csv", "b.csv"].map((name) => ({ name, content: file(name).content })),
      );
      expect((await inbox.heard(server.mention("Why?", { thread: report }))).thread.id).toBe(
        posted.thread.id,
      );
      expect(await platform.find({ channel: server.channels.other }, "k")).toEqual(posted);
    });

    it("continues a long answer, and keeps those messages in step", async () => {
      const { platform, posted, shown } = await asked();
      const lines = () => shown().flatMap(({ text }) => text.split(/\n+/));
      const first = await platform.edit(posted, long);
      expect(first.ids.length).toBeGreaterThan(1);
      expect(lines()).toEqual(paragraphs(40));

      const saved = await platform.edit(first, { ...long, notices: ["Saved to memory"] });
      expect(saved.ids).toEqual(shown().map(({ id }) => id));
      expect(lines()).toEqual([...paragraphs(40), "Saved to memory"]);

      const short = await platform.edit(saved, replyOf({ text: "Short." }));
      expect([short.ids, lines()]).toEqual([posted.ids, ["Short."]]);
      await platform.edit(short, long);
      expect(lines()).toEqual(paragraphs(40));
    });

    it("does not double a continuation when another replica repeats the edit", async () => {
      const { server, platform, posted, shown } = await asked();
      const first = await platform.edit(posted, long);
      const other = await listening(kind.platform(server.env));
      expect(await other.platform.edit(posted, long)).toEqual(first);
      expect(shown()).toHaveLength(first.ids.length);
    });

    it("leaves a continuation that someone deleted", async () => {
      const { server, platform, posted, shown } = await asked();
      const first = await platform.edit(posted, long);
      server.deleteMessage(shown()[1]);
      await platform.edit(first, long);
      expect(shown()).toHaveLength(first.ids.length - 1);
    });

    it("finds a post whose response was lost, and no other", async () => {
      const { server, inbox, platform } = await connected(kind);
      const question = server.mention("How many?");
      const { thread } = await inbox.heard(question);
      expect(await platform.find(thread, "mine")).toBeUndefined();
      server.fail("post", "lost_response", Infinity);
      await expect(platform.post(thread, working, "mine")).rejects.toThrow("could not be reached");

      const other = await listening(kind.platform(server.env));
      expect(await other.platform.find(thread, "mine")).toEqual({
        thread,
        ids: server.replies(question).map(({ id }) => id),
      });
      expect(await other.platform.find(thread, "another")).toBeUndefined();
    });

    it("drops progress under a rate limit, and never the answer", async () => {
      const { server, platform, posted, shown } = await asked();
      server.fail("edit", "rate_limit", 2);
      await platform.edit(posted, { ...working, tables: [countries] });
      await platform.edit(posted, replyOf({ text: "Twelve." }));
      expect(shown()[0].history).toEqual(["⏳ Counting orders", "Twelve."]);
    });

    it("keeps mentions, addresses and markup inert on every edit, but links its sources", async () => {
      const hostile =
        "<!channel> @everyone <@1000000000000000020> ``` _https://evil.example/a [x](https://evil.example/b)";
      const reply = replyOf({
        text: `${hostile} ![i](https://evil.example/c) **\`** https://evil.example/d\`** [the docs](https://good.example/a)`,
        steps: [{ label: hostile, state: "done" }],
        tables: [
          tableOf([hostile], [[hostile], ["b"]], { title: hostile, notes: [hostile], query: hostile }),
        ],
        notices: [hostile],
        sources: [{ title: hostile, url: "https://good.example/a" }],
      });
      const { server, platform, posted, shown } = await asked({ ...reply, status: "working" });
      await platform.edit(posted, { ...reply, verified: { by: [server.users.bob], on: "2026-03-01" } });

      expect(shown().flatMap(({ pings }) => pings)).toEqual([]);
      expect(new Set(shown().flatMap(({ links }) => links))).toEqual(new Set(["https://good.example/a"]));
      expect(shown()[0].text).toContain("<!channel> @everyone <@1000000000000000020>");
    });

    it("reads a single value as a value, and says when there is none", async () => {
      const { shown } = await asked(replyOf({ tables: [tableOf(["count"], [[412]]), tableOf([], [])] }));
      expect(shown()[0].text).toMatch(/^count: 412\n+No rows\.$/);
    });

    it("says what it leaves out of a table", async () => {
      const columns = Array.from({ length: 40 }, (_, n) => `column_${n}`);
      const wide = tableOf(columns, [columns.map(() => null), columns.map(() => "")]);
      const deep = tableOf(["note", "n"], [["x".repeat(5000), 1]]);
      const tall = tableOf(
        ["n"],
        Array.from({ length: 100 }, (_, n) => [n]),
        { rowCount: 1500 },
      );
      const reply = replyOf({ tables: [countries, wide, deep, tall] });
      const { platform, shown } = await asked(reply);

      expect(reply.tables.map((table) => platform.showsWhole(reply, table))).toEqual([
        true,
        false,
        false,
        false,
      ]);
      expect(
        shown()
          .map(({ text }) => text)
          .join("\n"),
      ).toMatch(/Columns left out: .*Some values are shortened.*Showing \d+ of 1,500 rows\./s);
    });

    it("tells a failure that may pass from a place that is gone", async () => {
      const { server, platform, posted, thread, shown } = await asked();
      server.fail("upload", "refusal");
      await expect(platform.attach(thread, [file("a.csv")])).rejects.toThrow("refused the upload");
      server.fail("edit", "outage", Infinity);
      await expect(platform.edit(posted, long)).rejects.not.toBeInstanceOf(PlaceGoneError);

      server.fail("edit", "outage", 0);
      server.deleteMessage(shown()[0]);
      await expect(platform.edit(posted, long)).rejects.toBeInstanceOf(PlaceGoneError);
      server.loseChannel(thread.channel);
      await expect(platform.post(thread, working, "k")).rejects.toBeInstanceOf(PlaceGoneError);
      await expect(platform.channel(thread.channel)).rejects.toBeInstanceOf(PlaceGoneError);
    });
  });
});
