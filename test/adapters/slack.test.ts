import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { checkSlack } from "../../adapters/slack/doctor.js";
import { TokenRefusedError } from "../../src/chat/port/platform.js";
import { replyOf } from "../../src/chat/port/reply.js";
import { signedHeaders } from "../support/slack-delivery.js";
import { connected, listening, recordingInbox, slack, slackSettings, tableOf } from "./harness.js";

const countries = tableOf(
  ["country", "orders"],
  [
    ["France", 12],
    ["", 3],
  ],
  { query: "db.orders.find({})" },
);

async function occupiedPort() {
  const holder = createServer().listen(0);
  await once(holder, "listening");
  onTestFinished(() => void holder.close());
  return { port: (holder.address() as AddressInfo).port, release: () => once(holder.close(), "close") };
}

describe("hearing Slack", () => {
  it("reports both events of one mention as the same message", async () => {
    const { server, inbox } = await connected(slack);
    server.mention("How many?");
    await expect.poll(() => inbox.messages).toHaveLength(2);
    expect(inbox.messages[0]).toEqual(inbox.messages[1]);
    // One for the channel and one for the person.
    expect(server.calls.lookup).toBe(2);
  });

  it.each([
    ["total &gt; 5 &amp;&amp; &amp;lt;", "total > 5 && &lt;"],
    ["is <mailto:a@b.co|a@b.co> in <http://users.id|users.id>?", "is a@b.co in users.id?"],
    [
      "read <https://example.com/?a=1&amp;b=2> and <https://example.com/x|this>",
      "read https://example.com/?a=1&b=2 and this (https://example.com/x)",
    ],
    ["“open” isn’t ‘paid’", `"open" isn't 'paid'`],
    ["ask <@UBOB> in <#C1|sales> or <#C2|>, <!subteam^S1|@data>", "ask @Bob in #sales or #C2, @data"],
    ["keep\n  the   spacing, &lt;@UMANGO&gt;", "keep\n  the   spacing, <@UMANGO>"],
  ])("undoes the markup in %j", async (markup, typed) => {
    const { server, inbox } = await connected(slack);
    expect((await inbox.heard(server.write(`<@UMANGO>: ${markup}`))).text).toBe(typed);
  });

  it("ignores notices and Slack itself, but not a message with a file", async () => {
    const { server, inbox } = await connected(slack);
    for (const user of ["USLACKBOT", "USLACK"]) server.dm("A reminder", { user });
    server.write("<@UMANGO> has joined", {}, { subtype: "channel_join" });
    await inbox.heard(server.write("<@UMANGO> see this", {}, { subtype: "file_share" }));
    expect(new Set(inbox.messages.map(({ text }) => text))).toEqual(new Set(["see this"]));
  });

  it("tells outsiders from colleagues in a shared channel", async () => {
    const { server, inbox, platform } = await connected(slack);
    const channel = server.channels.shared;
    const ours = await inbox.heard(server.mention("a", { channel }));
    const theirs = await inbox.heard(server.mention("b", { channel, user: server.users.outsider }));
    expect([ours.channel.external, ours.user.external, theirs.user.external]).toEqual([true, false, true]);

    await platform.post({ channel }, replyOf({ text: "Report" }), "k");
    server.react(server.posts(channel)[0], "up", { user: server.users.outsider });
    await expect.poll(() => inbox.reactions).toMatchObject([{ user: { external: true } }]);
  });

  it("treats a group DM as a private channel", async () => {
    const { server, inbox } = await connected(slack);
    const message = await inbox.heard(server.mention("a", { channel: server.channels.group }));
    expect(message.channel.kind).toBe("private");
  });

  it.each(["hang", "rate_limit", "outage"] as const)(
    "goes by the event when look-ups meet %s",
    async (failure) => {
      const { server, inbox, platform } = await connected(slack);
      server.fail("lookup", failure, Infinity);
      const [secret, shared, direct] = await Promise.all([
        inbox.heard(server.mention("a", { channel: server.channels.private })),
        inbox.heard(server.mention("b", { channel: server.channels.shared, user: server.users.outsider })),
        inbox.heard(server.dm("c")),
      ]);
      expect(secret.channel.kind).toBe("private");
      expect([shared.channel.external, shared.user.external]).toEqual([true, true]);
      expect(direct.channel.kind).toBe("dm");

      server.fail("lookup", "outage");
      await expect(platform.channel(server.channels.shared)).rejects.toThrow("could not be reached");
    },
  );

  it("reads the newest messages of a thread that is longer than a page", async () => {
    const { server, inbox, platform } = await connected(slack);
    const root = server.say("Root");
    for (let n = 0; n < 1200; n++) {
      server.store(
        root.channel,
        root.id.split(":")[1],
        { user: "UBOB", text: `m${n}` },
        { pings: [], links: [] },
      );
    }
    const earlier = await platform.earlierMessages(
      await inbox.heard(server.mention("So?", { thread: root })),
    );
    expect([earlier.length, earlier.at(-1)?.text]).toEqual([1201, "m1199"]);
  });

  it("takes a link's preview for no edit", async () => {
    const { server, inbox } = await connected(slack);
    const question = server.dm("How many?");
    const message = server.raw.get(question.id);
    server.announce(question.channel, {
      subtype: "message_changed",
      ts: server.tick(),
      message,
      previous_message: message,
    });
    server.edit(question, "How much?");
    await expect.poll(() => inbox.edits).toMatchObject([{ id: question.id, text: "How much?" }]);
  });

  it("lets another replica have an event that was not yet stored", async () => {
    const server = await slack.server();
    const stalled = recordingInbox();
    stalled.message = (message) => new Promise(() => stalled.messages.push(message));
    const first = await listening(slack.platform(server.env), stalled);
    const question = server.dm("How many?");
    await stalled.heard(question);

    const second = await listening(slack.platform(server.env));
    await first.platform.stop();
    expect((await second.inbox.heard(question)).text).toBe("How many?");
    await expect.poll(() => server.delivery.unacknowledged.size).toBe(0);
  });

  it("keeps trying to reconnect through an outage", async () => {
    const { server, inbox, platform } = await connected(slack);
    server.fail("connect", "outage", 2);
    server.dropSockets();
    await expect.poll(() => platform.isConnected()).toBe(false);
    await inbox.heard(server.mention("Still there?"));
    expect(server.calls.connect).toBe(4);
  });

  it("moves to a new socket when Slack retires one", async () => {
    const { server, inbox } = await connected(slack);
    const [old] = server.delivery.sockets;
    old.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
    await once(old, "close");
    await inbox.heard(server.mention("Still there?"));
    expect(server.connections).toBe(1);
  });

  it("takes signed requests, and no others", async () => {
    const server = await slack.server();
    const { port, release } = await occupiedPort();
    const env = server.useHttp(port);
    await expect(listening(slack.platform(env))).rejects.toThrow(`PORT ${port}`);
    await release();

    const { inbox, platform } = await listening(slack.platform(env));
    await inbox.heard(server.mention("How many?"));
    expect(await server.command("help")).toBe("Done.");
    await platform.post(
      { channel: server.channels.public },
      replyOf({ text: "Hi", actions: [{ kind: "up" }] }),
      "k",
    );
    server.click(server.posts()[0], "👍");
    await expect.poll(() => inbox.clicks).toHaveLength(1);

    const body = JSON.stringify({ type: "url_verification", challenge: "c" });
    const statusWith = async (signature) => {
      const headers = { "content-type": "application/json", ...signature };
      return (await fetch(server.delivery.http!.url, { method: "POST", body, headers })).status;
    };
    expect(await statusWith(signedHeaders(body, env.SLACK_SIGNING_SECRET))).toBe(200);
    expect(await statusWith(signedHeaders(body, "wrong"))).toBe(401);
    expect(await statusWith(signedHeaders(body, env.SLACK_SIGNING_SECRET, 1_000_000))).toBe(401);
  });
});

describe("drawing on Slack", () => {
  it("uses the native table, with numbers on the right", async () => {
    const { server, platform } = await connected(slack);
    const { ids } = await platform.post(
      { channel: server.channels.public },
      replyOf({ tables: [countries] }),
      "k",
    );
    expect(server.raw.get(ids[0])?.blocks[0]).toMatchObject({
      type: "table",
      column_settings: [{ is_wrapped: true }, { align: "right" }],
    });
  });

  it("sends plain text when the blocks are refused", async () => {
    const { server, platform, inbox } = await connected(slack);
    const posted = await platform.post(
      { channel: server.channels.public },
      replyOf({ status: "working" }),
      "k",
    );
    server.refuseBlocks = true;
    const reply = replyOf({ text: "France leads <!channel> https://example.com/x", tables: [countries] });
    await platform.edit(posted, reply);
    inbox.commandReply = reply;

    const [message] = server.posts();
    expect(message.text).toMatch(/France leads <!channel>.*country +orders.*France +12.*db\.orders\.find/s);
    expect([message.pings, message.links]).toEqual([[], []]);
    expect(await server.command("stats")).toBe(message.text);
  });

  it("does not repeat a response's first page when a later one is refused", async () => {
    const { server, inbox } = await connected(slack);
    server.unknownBlocks.add("table");
    inbox.commandReply = replyOf({ text: `Once ${"word ".repeat(1940)}`, tables: [countries] });
    const shown = await server.command("stats");
    expect([shown.match(/Once/g), shown.match(/France/g)]).toEqual([["Once"], ["France"]]);
  });

  it.each(["internal_error", "block_mismatch"])("sends simpler blocks after %s", async (code) => {
    const { server, platform } = await connected(slack);
    const posted = await platform.post(
      { channel: server.channels.public },
      replyOf({ status: "working" }),
      "k",
    );
    server.fail("edit", { code }, 3);
    await platform.edit(posted, replyOf({ tables: [countries] }));
    expect(server.posts()).toMatchObject([{ text: expect.stringMatching(/France +12/) }]);
  });

  it("posts no second message when the one that drew internal_error went out", async () => {
    const { server, platform } = await connected(slack);
    const post = () => platform.post({ channel: server.channels.public }, replyOf({ text: "Hi" }), "k");
    const wentOut = await post();
    server.fail("post", { code: "internal_error" });
    expect(await post()).toEqual(wentOut);
    expect(server.posts()).toHaveLength(1);
  });

  it("keeps its table and buttons when only a newer block is refused", async () => {
    const { server, platform } = await connected(slack);
    server.unknownBlocks.add("container");
    const reply = replyOf({ tables: [countries], actions: [{ kind: "query" }, { kind: "up" }] });
    await platform.post({ channel: server.channels.public }, reply, "k");
    expect(server.posts()).toMatchObject([
      { text: expect.stringContaining("France | 12"), buttons: expect.arrayContaining(["👍"]) },
    ]);
  });

  it("stops spending edits on progress while it is rate limited", async () => {
    const { server, platform } = await connected(slack);
    const working = replyOf({ status: "working" });
    const one = await platform.post({ channel: server.channels.public }, working, "k1");
    const two = await platform.post({ channel: server.channels.public }, working, "k2");
    server.fail("edit", "rate_limit");
    await platform.edit(one, working);
    await platform.edit(two, working);
    expect(server.calls.edit).toBe(1);
  });

  it("finds its post deep in a long thread, by key", async () => {
    const { server, platform, inbox } = await connected(slack);
    const question = server.mention("a");
    const { thread } = await inbox.heard(question);
    await platform.stopListening();
    for (let n = 0; n < 250; n++) server.say("chatter", { thread: question });
    const posted = await platform.post(thread, replyOf({ status: "working" }), "mine");
    expect(await platform.find(thread, "mine")).toEqual(posted);
    expect(await platform.find(thread, "another")).toBeUndefined();
  });
});

describe("Slack's files", () => {
  it("sends the token to no other origin, not even after a redirect", async () => {
    const { server, platform } = await connected(slack);
    const tokens = [];
    const other = createHttpServer((request, response) => {
      tokens.push(request.headers.authorization);
      response.end("a,b");
    }).listen(0, "127.0.0.1");
    await once(other, "listening");
    onTestFinished(() => void other.close());
    const elsewhere = `http://127.0.0.1:${(other.address() as AddressInfo).port}/a.csv`;
    const download = (url) => platform.download({ name: "a.csv", location: { id: "1", url } }, 100);

    await expect(download(elsewhere)).rejects.toThrow("not kept in Slack");
    server.filesMovedTo = elsewhere;
    expect(String(await download(`${server.url}/files/1`))).toBe("a,b");
    expect(tokens).toEqual([undefined]);
  });
});

describe("Slack's settings", () => {
  it("refuses to start with a person's token", async () => {
    const server = await slack.server();
    server.botId = undefined;
    await expect(listening(slack.platform(server.env))).rejects.toThrow("a person's token");
  });

  it("is not ready while its token is refused", async () => {
    const { server, platform } = await connected(slack);
    const post = () => platform.post({ channel: server.channels.public }, replyOf({ text: "Hi" }), "k");
    server.fail("post", { code: "token_revoked" });
    await expect(post()).rejects.toBeInstanceOf(TokenRefusedError);
    expect([platform.isConnected(), platform.fault()]).toEqual([
      false,
      expect.stringContaining("token_revoked"),
    ]);
    await post();
    expect([platform.isConnected(), platform.fault()]).toEqual([true, undefined]);
  });

  it.each(["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])(
    "names a refused %s, at start and in the doctor",
    async (setting) => {
      const server = await slack.server();
      const env = { ...server.env, [setting]: "xoxb-wrong" };
      const detail = `Slack refused ${setting} (invalid_auth).`;
      await expect(listening(slack.platform(env))).rejects.toThrow(detail);
      const failed = (await checkSlack(slackSettings(env))).filter(({ state }) => state === "failed");
      expect(failed).toMatchObject([{ detail, fix: expect.stringContaining(setting) }]);
    },
  );

  it("passes the manifest's scopes, and needs every one", async () => {
    const server = await slack.server();
    const states = (await checkSlack(slackSettings(server.env))).map(({ state }) => state);
    expect(states).toEqual(["ok", "ok", "ok"]);

    for (const scope of Array.from(server.scopes)) {
      server.scopes.delete(scope);
      expect(await checkSlack(slackSettings(server.env))).toContainEqual(
        expect.objectContaining({
          state: ["files:read", "usergroups:read", "users:read.email"].includes(scope) ? "warning" : "failed",
          detail: expect.stringContaining(`Missing ${scope}`),
        }),
      );
      server.scopes.add(scope);
    }
  });
});
