import { expect, it } from "vitest";
import { scratchFile, scratchFolder, startMango } from "../support/bot.js";
import { callMango } from "../support/command.js";
import { says, showsCount } from "../support/model.js";
import { dataOf, DEFINITIONS } from "./support.js";

const [ANN, BOB] = ["ann@example.com", "bob@example.com"];
const GROUP = { slack: "S0REPS", discord: "900000000000000001" };

function start(on, more = (_chat) => ({})) {
  const access = (chat) => ({
    people: { [chat.users.ann]: { email: ANN }, [chat.users.bob]: { email: BOB } },
    groups: { reps: { people: [GROUP[on]], rows: { accounts: { owner: { $me: "email" } }, plans: {} } } },
    ...more(chat),
  });
  return startMango({ on, data: dataOf(ANN, BOB), definitions: DEFINITIONS, access });
}

it.each(["slack", "discord"])(
  "holds a member of a %s group to their rows, in DMs and on buttons too",
  async (on) => {
    const { chat, model } = await start(on, (own) => ({ teachers: [own.users.bob] }));
    const { ann, bob } = chat.users;
    chat.groups.set(GROUP[on], [ann]);

    expect((await chat.answerTo(chat.dm("revenue"))).text).toMatch(/\b101\b/);
    expect((await chat.ask("revenue", { user: bob })).text).toContain("1,111");
    expect((await chat.ask("my revenue", { user: bob })).text).toMatch(/\b10\b/);
    expect(await chat.command("access")).toMatch(/reps[^]*ann@example[^]*accounts, invoices, plans\n/);

    const choice = await chat.ask("tell me about acme", { user: bob });
    chat.click(choice, "tell me about Acme Labs", { user: ann });
    const card = await chat.until(() =>
      chat.replies(choice).find(({ text }) => text.includes("Revenue") && !text.includes("⏳")),
    );
    expect(card.text).toMatch(/Acme Labs[^]*Gold[^]*100/);
    expect(card.text).toContain("Only the rows that may be seen here");
    expect(card.links).toContain("https://crm.example/a/s%203%2Fx");
    expect(model.requests).toEqual([]);

    expect(await chat.command("usage")).toMatch(/Your usage[^]*Today\W+2\W/);
    expect(await chat.command("usage", { user: bob })).toMatch(
      /3 questions, 0 tokens, 100% with no model[^]*2 questions/,
    );
  },
);

it("refuses while a user group cannot be learned, and answers once it can", async () => {
  const { chat } = await start("slack");
  chat.groups.set(GROUP.slack, []);
  chat.scopes.delete("usergroups:read");
  expect((await chat.ask("revenue")).text).toContain("could not check which groups you are in");
  chat.scopes.add("usergroups:read");
  expect((await chat.ask("revenue")).text).toContain("1,111");
});

it("replays a first-person question for the next asker as theirs, and keeps notes on other rows from them", async () => {
  const { chat, model, vote } = await start("slack");
  const { ann, bob } = chat.users;
  chat.groups.set(GROUP.slack, [ann, bob]);
  const question = "How many do I look after?";
  model.script(showsCount("accounts", { $segment: "mine" }), says("Two."));
  await vote(await chat.ask(question), "up");
  const prompt = JSON.stringify(model.requests[0].messages);
  expect(prompt).toContain("$me");
  expect(prompt).not.toContain(ANN);

  expect((await chat.ask(question, { user: bob })).text).toMatch(/verified[^]*\b3\b/i);
  expect(model.requests).toHaveLength(2);

  await chat.command("remember Acme Labs pays late");
  expect(await chat.command("memory")).toContain("Acme Labs");
  expect(await chat.command("memory", { user: bob })).not.toContain("Acme Labs");
});

it("runs a schedule under its owner's rules of that moment", async () => {
  const { chat, restart } = await start("slack");
  chat.groups.set(GROUP.slack, []);
  const [id] = /\b[\da-f]{6,}\b/.exec(await chat.command("schedule daily at 9:00 revenue"));
  chat.groups.set(GROUP.slack, [chat.users.ann]);
  await restart();

  await chat.command(`run ${id}`, { user: chat.users.bob });
  expect((await chat.until(() => chat.posts().at(-1))).text).toMatch(/Revenue\W+101\b/);
});

it("shows the operator a person's rules, checks them, and exports the log without rows", async () => {
  const { chat, env: own } = await start("slack");
  const { ann } = chat.users;
  chat.groups.set(GROUP.slack, [ann]);
  await chat.ask("tell me about sohne");
  await chat.ask("=revenue");
  const groups = { reps: { people: [GROUP.slack], rows: { accounts: { $segment: "mine" }, "*": {} } } };
  const env = {
    ...own,
    ...chat.env,
    MANGO_CONFIG: await scratchFile("config.json", { groups }),
    MANGO_DEFINITIONS: await scratchFile("mango.yml", DEFINITIONS),
  };
  const cwd = await scratchFolder();
  const mango = async (...args) => (await callMango(args, { cwd, env })).stdout;

  expect(await mango("check", "--as", ann, "--channel", chat.channels.public)).toMatch(
    /Groups: reps[^]*uann@example.com[^]*Rows: accounts: {"\$segment":"mine"}/,
  );
  expect(await mango("check")).toContain("all ran, 0 warnings");
  const log = await mango("log", "--since", "2020-01-01");
  expect(JSON.parse(log.split("\n")[0])).toMatchObject({
    person: ann,
    channel: chat.channels.public,
    question: "tell me about sohne",
    status: "answered",
    queries: [{ input: { name: "sohne" }, rowCount: 1 }],
  });
  expect(log).not.toContain("Müller");
  expect(await mango("log", "--format", "csv")).toContain(",'=revenue,");
  chat.groups.clear();
  expect(await mango("doctor")).toContain("✗ Slack user groups: Slack has no user group S0REPS");
});
