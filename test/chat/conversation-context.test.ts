import { describe, expect, it } from "vitest";
import { startMango } from "../support/bot.js";
import { briefingOf, questionOf, says, showsCount } from "../support/model.js";
import { workbook } from "../support/workbook.js";

const people = Array.from({ length: 40 }, (_, n) => ({ email: `p${n}@example.com` }));
const list = `\uFEFFLeads\r\n\r\nEmail;Note\r\n${[30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 77].map((n) => ` p${n}@example.com ;x`).join("\r\n")}`;
const countListed = showsCount("people", { email: { $in: { $column: "Email" } } });

describe.each(["slack", "discord"])("on %s", (on) => {
  it("gives the model an app's alert, with its name, also for a follow-up", async () => {
    const { chat, model } = await startMango({ on });
    model.always(says("Looking."));
    const user = chat.users.bot;
    const alert =
      on === "slack"
        ? chat.write("", { user }, { username: "Pager", attachments: [{ title: "41 jobs failed" }] })
        : chat.say(
            "",
            { user },
            { author: { id: user, username: "Pager", bot: true }, embeds: [{ title: "41 jobs failed" }] },
          );
    await chat.ask("Is this real?", { thread: alert });
    await chat.answerTo(chat.say("Since when?", { thread: alert }));
    expect(model.requests.map(briefingOf)).toEqual(
      Array(2).fill(expect.stringMatching(/Pager.*41 jobs failed/s)),
    );
  });

  it("reads what a question quotes, and a link only within its channel", async () => {
    const { chat, model } = await startMango({ on });
    model.always(says("Seen."));
    const here = chat.say("Acme churned", { user: chat.users.bob, thread: chat.say("News") });
    const elsewhere = chat.say("Layoffs", { user: chat.users.bob, channel: chat.channels.private });
    const text = `True? ${chat.linkTo(here)} ${chat.linkTo(elsewhere)}`;
    const question =
      on === "slack"
        ? chat.write(
            `<@${chat.mango}> ${text}`,
            {},
            {
              attachments: [
                { is_share: true, is_msg_unfurl: true, author_name: "Bob", text: "Refunds doubled" },
                { is_msg_unfurl: true, author_name: "Bob", text: "Layoffs" },
              ],
            },
          )
        : chat.mention(text, { quoting: chat.say("Refunds doubled", { user: chat.users.bob }) });

    expect((await chat.answerTo(question)).text).toContain("I did not read a linked message");
    expect(briefingOf(model.requests[0])).toMatch(/Bob.*Refunds doubled.*Bob.*Acme churned/s);
    expect(JSON.stringify(model.requests)).not.toMatch(new RegExp(`Layoffs|${chat.users.bob}`));
  });

  it("answers a colleague's question for a bare mention, from memory once it is verified", async () => {
    const { chat, model, vote } = await startMango({ on });
    model.script(showsCount("orders"), says("Three."));
    const underBobs = () => chat.ask("", { thread: chat.say("How many orders?", { user: chat.users.bob }) });
    await vote(await underBobs(), "up");
    expect(questionOf(model.requests[0])).toBe("How many orders?");
    const replayed = await underBobs();
    expect(replayed.text).toContain("Verified");

    chat.edit(chat.messages(replayed)[0], "How many refunds?", { mention: false });
    await chat.until(() => replayed.text.includes("cannot be approved"));
  });

  it("remembers a DM's last half hour, and still answers a verified question there", async () => {
    const { chat, model, vote, turns } = await startMango({ on });
    model.script(
      showsCount("orders"),
      says("Three."),
      showsCount("orders", { status: "open" }),
      says("Two."),
      says("Of what?"),
    );
    await vote(await chat.answerTo(chat.dm("How many orders?")), "up");

    const followUp = await chat.answerTo(chat.dm("and the open ones?"));
    expect(JSON.stringify(model.requests[2].messages)).toMatch(/How many orders\?.*and the open ones\?/);
    expect((await chat.answerTo(chat.dm("How many orders?"))).text).toMatch(/Verified.*earlier messages/s);
    expect(await vote(followUp, "up")).toContain("not be replayed");

    await turns.updateMany({}, { $set: { askedAt: new Date(Date.now() - 31 * 60_000) } });
    await chat.answerTo(chat.dm("and by country?"));
    expect(model.requests[4].messages).toHaveLength(1);
  });

  it("takes anyone's next message as the answer to what it asked back, and ignores small talk", async () => {
    const { chat, model, idle } = await startMango({ on });
    model.script(says("Gross or net?"), says("Forty."), says("Fine."), says("Fine."));
    const asked = await chat.ask("Revenue?");
    await chat.answerTo(chat.say("net", { thread: asked, user: chat.users.bob }));
    chat.say("makes sense", { thread: asked, user: chat.users.bob });
    const solo = await chat.ask("Other");
    for (const text of ["thanks!", "🎉"]) chat.say(text, { thread: solo });
    (on === "slack" ? chat.write : chat.say).call(chat, `look at this <@${chat.users.bob}>`, {
      thread: solo,
    });
    await chat.answerTo(chat.say("More", { thread: solo }));
    await idle();
    expect(model.requests.map(questionOf)).toEqual(["Revenue?", "net", "Other", "More"]);
    expect(chat.replies(solo)).toHaveLength(2);
  });

  it("binds an attached list, keeps it for follow-ups, and names any other file", async () => {
    const { chat, model } = await startMango({ on, data: { people } });
    model.script(countListed, says("Most."), countListed, says("Still."));
    const reply = await chat.ask("Which are customers?", {
      files: { "leads.csv": list, "deck.pdf": "%PDF" },
    });
    expect(reply.text).toMatch(/Result: 10\b/);
    expect(reply.text).toContain("p77@example.com");
    expect(reply.text).toContain("I did not read deck.pdf");
    expect(JSON.stringify(model.requests[0].messages)).not.toContain("p39@");

    if (on === "discord") chat.expiredUploads = true;
    expect((await chat.answerTo(chat.say("Sure?", { thread: reply }))).text).toMatch(/Result: 10\b/);
    expect(
      (await chat.ask("And these?", { files: { "big.csv": Buffer.alloc(6 * 2 ** 20, "a\n") } })).text,
    ).toContain("5 MB");
    expect(model.requests).toHaveLength(4);

    model.script(countListed, says("Most."));
    const sheet = workbook({ Leads: list.split("\r\n").map((line) => line.split(";")) });
    expect((await chat.ask("And these?", { files: { "leads.xlsx": sheet } })).text).toMatch(/Result: 10\b/);
  });
});

it("reads a colleague's list from the thread, and names their other files", async () => {
  const { chat, model } = await startMango({ data: { people } });
  model.script(countListed, says("Most."));
  const thread = chat.say("Leads", {
    user: chat.users.bob,
    files: { "leads.csv": list, "more.pdf": "%PDF" },
  });
  expect((await chat.ask("Which are customers?", { thread })).text).toMatch(
    /Result: 10\b.*did not read more\.pdf/s,
  );
});

it("reads Slack's pasted tables and shared files, and says why it cannot read others", async () => {
  const { chat, model } = await startMango({ data: { people } });
  model.script(countListed, says("One."), countListed, says("Most."));
  const ask = async (fields) =>
    (await chat.answerTo(chat.write(`<@${chat.mango}> Customers?`, {}, fields))).text;
  const rows = ["Email", "p1@example.com", "q@example.com"].map((text) => [{ type: "raw_text", text }]);
  expect(await ask({ attachments: [{ blocks: [{ type: "table", rows }] }] })).toMatch(/Result: 1\b/);

  chat.uploads.set("F1", Buffer.from(list));
  expect(await ask({ files: [{ id: "F1", file_access: "check_file_info" }] })).toMatch(/Result: 10\b/);
  const url_private = `${chat.url}/files/F1`;
  expect(await ask({ files: [{ id: "F1", name: "a.csv", mode: "external", url_private }] })).toContain(
    "not kept in Slack",
  );
  chat.scopes.delete("files:read");
  expect(await ask({ files: [{ id: "F1", name: "a.csv", url_private }] })).toContain("files:read");
  expect(model.requests).toHaveLength(4);
});

it.each(["slack", "discord"])("answers the question that a mention only points at, on %s", async (on) => {
  const { chat, model } = await startMango({ on });
  model.script(says("Three."));
  const question = chat.say("How many orders shipped?", { user: chat.users.bob });
  chat.say("Anyone?", { user: chat.users.bob, thread: question });

  expect((await chat.ask("☝️", { thread: question })).text).toContain("Three.");
  expect(questionOf(model.requests[0])).toBe("How many orders shipped?");
});
