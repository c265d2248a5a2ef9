import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { checkDiscord } from "../../adapters/discord/doctor.js";
import { PlaceGoneError } from "../../src/chat/port/platform.js";
import { replyOf } from "../../src/chat/port/reply.js";
import { connected, discord, discordSettings, listening, tableOf } from "./harness.js";

const EVERY_MESSAGE = { DISCORD_MESSAGE_CONTENT: "on" };
const working = replyOf({ status: "working" });
const answer = replyOf({ text: "Twelve." });
const file = (name: string, bytes = 1) => ({ kind: "csv" as const, name, content: Buffer.alloc(bytes) });

describe("hearing Discord", () => {
  it("undoes its markup, and takes its own role for a mention", async () => {
    const { server, inbox } = await connected(discord, EVERY_MESSAGE);
    const markup = `<@!${server.users.bob}> in <#${server.channels.other}> <:ok:123> since <t:86400:R> <https://a.example>`;
    expect(await inbox.heard(server.say(`<@&${server.mangoRole}>, ask ${markup}`))).toMatchObject({
      addressed: true,
      text: "ask @Bob in #other :ok: since 1970-01-02T00:00:00.000Z https://a.example",
    });
  });

  it("needs no privileged intent, and then hears only what is addressed to it", async () => {
    const server = await discord.server();
    server.app.messageContent = false;
    const { inbox, platform } = await listening(discord.platform(server.env));
    const question = server.mention("How many?");
    const { ids } = await platform.post((await inbox.heard(question)).thread, answer, "k");
    server.say("Unreadable", { thread: question });
    server.say(`<@${server.mango}> pinned a message`, { thread: question }, { type: 6 });
    const reply = await inbox.heard(
      server.say("And now?", { thread: question, quoting: server.replies(question)[0] }),
    );

    expect(reply).toMatchObject({ text: "And now?", addressed: true, repliesTo: ids[0] });
    expect(inbox.messages).toHaveLength(2);
    expect(await platform.earlierMessages(reply)).toMatchObject([
      { userId: server.users.ann, text: "How many?" },
    ]);
  });

  it("answers nothing in a server that is not allowed", async () => {
    const { server, inbox, platform } = await connected(discord);
    const channel = server.channels.shared;
    server.mention("How many?", { channel });
    expect(await server.command("stats", { channel })).toContain("not set up to answer in this server");
    expect(await server.suggestions("stats o", { channel })).toEqual([]);
    await expect(platform.channel(channel)).rejects.toBeInstanceOf(PlaceGoneError);
    expect([inbox.messages, inbox.commands]).toEqual([[], []]);
  });

  it("counts a DM from a stranger, or from someone it cannot look up, as an outsider's", async () => {
    const { server, inbox, platform } = await connected(discord);
    const user = server.users.outsider;
    const outside = { user: { external: true }, channel: { kind: "dm", external: true } };
    const { channel } = await inbox.heard(server.dm("a", { user }));
    await server.command("stats", { user, channel: channel.id });
    expect([inbox.messages[0], inbox.commands[0]]).toMatchObject([outside, outside]);
    expect(await platform.channel(channel.id)).toMatchObject(outside.channel);

    server.fail("lookup", "outage", 2);
    expect(await inbox.heard(server.dm("b"))).toMatchObject(outside);
    expect(await inbox.heard(server.dm("c"))).toMatchObject({
      user: { external: false },
      position: "stream",
    });
  });

  it("hears a thumb in a DM after a restart", async () => {
    const { server, inbox, platform } = await connected(discord);
    const question = server.dm("How many?");
    const { ids } = await platform.post((await inbox.heard(question)).thread, answer, "k");
    const restarted = await listening(discord.platform(server.env));
    server.react(server.replies(question)[0], "up");
    await expect.poll(() => restarted.inbox.reactions).toMatchObject([{ messageId: ids[0] }]);
  });

  it("gives a thread its parent's id, and keeps a private one private", async () => {
    const { server, inbox } = await connected(discord);
    const hidden = server.mention("a", { channel: server.privateThread() });
    const inPrivate = server.mention("b", { thread: server.say("c", { channel: server.channels.private }) });
    expect((await inbox.heard(hidden)).channel).toMatchObject({
      id: server.channels.public,
      kind: "private",
    });
    expect((await inbox.heard(inPrivate)).channel).toMatchObject({
      id: server.channels.private,
      kind: "private",
    });
  });

  it("waits out an outage to learn a thread's parent", async () => {
    const server = await discord.server();
    const question = server.mention("a", { thread: server.say("b", { channel: server.channels.other }) });
    server.archive(question.thread);
    const { inbox } = await listening(discord.platform(server.env));
    server.fail("lookup", "outage", 2);
    server.redeliver(question);
    expect((await inbox.heard(question)).channel).toMatchObject({
      id: server.channels.other,
      kind: "public",
    });
  });

  it("completes collection names, within Discord's limits", async () => {
    const { server, inbox } = await connected(discord);
    expect(await server.suggestions("describe or")).toEqual(["orders"]);
    inbox.suggestCollections = async () => [
      "x".repeat(101),
      ...Array.from({ length: 40 }, (_, n) => `c${n}`),
    ];
    expect(await server.suggestions("stats ")).toEqual(Array.from({ length: 25 }, (_, n) => `c${n}`));
  });

  it("starts a new session when Discord ends the old one", async () => {
    const { server, inbox, platform } = await connected(discord);
    const [old] = server.gateway.sockets;
    // The SDK keeps five seconds between two logins.
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 6000 });
    onTestFinished(() => void vi.useRealTimers());
    old.send(JSON.stringify({ op: 9, d: false }));
    await once(old, "close");
    await expect.poll(() => server.connections === 1 && platform.isConnected()).toBe(true);
    expect((await inbox.heard(server.mention("Still there?"))).text).toBe("Still there?");
  });

  it("stays stopped when it is stopped between two sockets", async () => {
    const { server, platform } = await connected(discord);
    server.dropSockets();
    await expect.poll(() => platform.isConnected()).toBe(false);
    await platform.stop();
    // The SDK's next attempt would come after half a second.
    await sleep(1000);
    expect(server.connections).toBe(0);
  });
});

describe("writing on Discord", () => {
  it("opens one thread, named for the question, however many replicas post", async () => {
    const { server, inbox, platform } = await connected(discord);
    const question = server.mention(`How many\norders ${"really ".repeat(30)}`);
    const { thread } = await inbox.heard(question);
    expect(server.rooms.has(question.thread)).toBe(false);

    const late = await listening(discord.platform(server.env));
    const first = await platform.post(thread, working, "k");
    expect(await late.platform.post(thread, answer, "k")).toEqual(first);
    expect(server.replies(question)).toMatchObject([{ text: "Twelve.", topLevel: false }]);
    expect(server.rooms.get(question.thread)?.name).toMatch(/^How many orders really .*…$/);
  });

  it.each(["openThreads", "writeInThreads"] as const)(
    "answers in place when it may not %s",
    async (right) => {
      const { server, inbox, platform } = await connected(discord);
      server.forbidden[right] = true;
      const question = server.mention("How many?");
      const { thread } = await inbox.heard(question);
      const posted = await platform.post(thread, working, "k");
      expect(await platform.find(thread, "k")).toEqual(posted);
      await platform.edit(posted, answer);
      await platform.attach(posted.thread, [file("a.csv")]);
      expect(server.replies(question)).toMatchObject([{ text: "Twelve.", topLevel: true }]);
      expect(server.files(question)).toHaveLength(1);
    },
  );

  it.each([
    ["voice", "stream"],
    ["forum", "opens"],
  ] as const)("answers where it is asked in a %s channel", async (name, position) => {
    const { server, inbox, platform } = await connected(discord);
    const question = server.mention("How many?", { channel: server.channels[name] });
    const message = await inbox.heard(question);
    expect(message).toMatchObject({ position, channel: { id: server.channels[name] } });
    await platform.post(message.thread, answer, "k");
    expect((await server.answerTo(question)).text).toBe("Twelve.");
  });

  it("never moves an answer from a deleted thread to its channel", async () => {
    const { server, inbox, platform } = await connected(discord);
    const channel = server.privateThread();
    const { thread } = await inbox.heard(server.mention("Salaries?", { channel }));
    server.rooms.delete(channel);
    await expect(platform.post(thread, answer, "k")).rejects.toBeInstanceOf(PlaceGoneError);
    expect(server.posts()).toEqual([]);
  });

  it("reopens an archived thread to edit in it", async () => {
    const { server, inbox, platform } = await connected(discord);
    const question = server.mention("How many?");
    const posted = await platform.post((await inbox.heard(question)).thread, working, "k");
    server.archive(question.thread);
    await platform.edit(posted, answer);
    expect(server.replies(question)[0].text).toBe("Twelve.");
  });

  it("says so when AutoMod blocks an answer", async () => {
    const { server, platform } = await connected(discord);
    const thread = { channel: server.channels.public };
    server.blockedWord = "Twelve";
    await platform.edit(await platform.post(thread, working, "k1"), answer);
    await platform.post(thread, answer, "k2");
    expect(server.posts().map(({ text }) => text)).toEqual(
      Array(2).fill("⚠️ This server's AutoMod blocked the answer."),
    );
  });

  it("does not let a stored value take over the link before it", async () => {
    const { server, platform } = await connected(discord);
    const url = "https://good.example/a";
    const tables = [tableOf(["a", "b"], [["](https://evil.example/b)", 1]])];
    const reply = replyOf({ text: `See [the docs](${url}).`, tables, sources: [{ title: "Docs", url }] });
    await platform.post({ channel: server.channels.public }, reply, "k");
    expect(server.posts()[0].links).toEqual([url, url]);
  });

  it("draws a table as aligned code, and reopens a long code block in each message", async () => {
    const { server, platform } = await connected(discord);
    const channel = server.channels.public;
    const table = tableOf(
      ["city", "n"],
      [
        ["東京", 1200],
        ["Lima", 3],
      ],
    );
    const code = Array.from({ length: 300 }, (_, n) => `line *${n}*`);
    const reply = replyOf({ text: `\`\`\`\n${code.join("\n")}\n\`\`\``, tables: [table] });
    await platform.post({ channel }, reply, "k");

    expect(server.posts().length).toBeGreaterThan(1);
    expect(server.posts().flatMap(({ text }) => text.split("\n"))).toEqual([
      ...code,
      "city      n",
      "----  -----",
      "東京  1,200",
      "Lima      3",
    ]);
  });

  it("sends many files, and loses only one that is too large", async () => {
    const { server, platform } = await connected(discord);
    const channel = server.channels.public;
    const small = Array.from({ length: 12 }, (_, n) => file(`${n}.csv`));
    await expect(platform.attach({ channel }, [file("huge.csv", 11 * 2 ** 20), ...small])).rejects.toThrow(
      "Discord refused the upload (Request entity too large).",
    );
    expect(server.files(channel).map(({ name }) => name)).toEqual(small.map(({ name }) => name));
  });
});

describe("Discord's settings", () => {
  it("prints an invite link, and names a server that it has not joined", async () => {
    const server = await discord.server();
    const lines: string[] = [];
    const env = { ...server.env, DISCORD_GUILD_IDS: `${server.env.DISCORD_GUILD_IDS},42` };
    await listening(discord.platform(env, (line) => void lines.push(line)));
    const link = `client_id=${server.mango}&scope=bot+applications.commands&permissions=${server.app.permissions}`;
    expect(lines).toEqual([expect.stringContaining(link), "Mango is not yet in the Discord server 42."]);
    expect((await checkDiscord(discordSettings(env))).at(-1)).toMatchObject({
      state: "failed",
      fix: expect.stringContaining(link),
    });
  });

  it("names an intent that is not granted, at start and in the doctor", async () => {
    const server = await discord.server();
    server.app.messageContent = false;
    const env = { ...server.env, ...EVERY_MESSAGE };
    await expect(listening(discord.platform(env))).rejects.toThrow("Message Content Intent is off");
    expect((await checkDiscord(discordSettings(env)))[1]).toMatchObject({
      state: "failed",
      fix: expect.stringContaining("Message Content Intent"),
    });
  });

  it("checks the token, the endpoint and the permissions", async () => {
    const server = await discord.server();
    const check = (env = {}) => checkDiscord(discordSettings({ ...server.env, ...env }));
    expect((await check()).map(({ state }) => state)).toEqual(["ok", "ok", "ok"]);
    expect(await check({ DISCORD_TOKEN: "wrong" })).toMatchObject([
      {
        state: "failed",
        detail: "Discord refused DISCORD_TOKEN.",
        fix: expect.stringContaining("Reset Token"),
      },
    ]);

    server.app.interactionsUrl = "https://old.example";
    server.app.permissions &= ~(1n << 15n);
    expect(await check()).toMatchObject([
      { state: "ok" },
      { state: "failed", fix: expect.stringContaining("Interactions Endpoint URL") },
      { state: "warning", detail: expect.stringContaining("lack AttachFiles") },
    ]);
  });
});
