import { expect, it } from "vitest";
import { newExample } from "../../src/memory/entry.js";
import { importVote } from "../../src/memory/file-format.js";
import { fails, says, shows, showsCount } from "../support/model.js";
import { FROM_MODEL, idIn, startChat } from "./support.js";

const SALES = "How many sales?";
const all = [showsCount("orders")];
const shipped = [showsCount("orders", { status: "shipped" })];
const figureOf = ({ verified, tables }) => verified && tables[0].rows[0][0];

it.each([
  ["adopt", 1],
  ["keep", 3],
])("holds an answer back after a later one in its thread is approved, until `%s`", async (ruling, figure) => {
  const { ask, teach, command } = await startChat();
  await teach(SALES, all, "thread");
  const offer = await teach("That includes unsent ones", shipped, "thread");
  expect(offer).toContain(`/${ruling} ${idIn(offer)}`);
  expect((await ask(SALES)).text).toBe(FROM_MODEL);
  expect(await command("review")).toContain(`/adopt ${idIn(offer)}`);

  await command(`${ruling} ${idIn(offer)}`);
  expect(figureOf(await ask(SALES))).toBe(figure);
});

it("holds the first answer back when it is approved after the one that corrects it", async () => {
  const { ask, answered, teach, vote } = await startChat();
  const first = await answered(SALES, all, "thread");
  expect(await teach("Only the shipped", shipped, "thread")).not.toContain("adopt");
  expect(await vote(first, "up")).toContain("may correct it");
  expect((await ask(SALES)).text).toBe(FROM_MODEL);
});

it("makes the same offer after a thumbs-down or a clarifying question", async () => {
  const { model, ask, answered, teach, vote, command } = await startChat();
  await vote(await answered(SALES, all, "wrong"), "down");
  await command(`adopt ${idIn(await teach("Only the shipped", shipped, "wrong"))}`);
  expect(figureOf(await ask(SALES))).toBe(1);

  model.script(says("Shipped ones, or all?"));
  await ask("How much business?", "unclear");
  const offer = await teach("All", all, "unclear");
  expect(offer).toContain("right answer to “How much business?”");
  await command(`adopt ${idIn(offer)}`);
  expect(figureOf(await ask("How much business?"))).toBe(3);
});

it("never replays an adopted answer that holds an earlier total", async () => {
  const { ask, teach, command } = await startChat();
  await teach(SALES, all, "thread");
  const pipeline = [{ $count: "n" }, { $project: { share: { $divide: ["$n", 3] } } }];
  const offer = await teach(
    "As a share",
    [shows({ operation: "aggregate", collection: "orders", pipeline })],
    "thread",
  );
  expect(await command(`adopt ${idIn(offer)}`)).toContain("values from an earlier result");
  expect((await ask(SALES)).text).toBe(FROM_MODEL);
});

it("says whose answer an approval replaces, and does not go back to it", async () => {
  const { ask, teach, vote, command, reopen } = await startChat();
  const bob = await reopen({ user: "bob" });
  const later = await bob.answered(`Hi, ${SALES}`, shipped);
  const old = idIn(await teach(SALES, all));
  expect(await bob.vote(later, "up")).toContain(`replaces the answer approved by <@ann> (${old})`);
  expect(figureOf(await ask(SALES))).toBe(1);

  await vote(later, "down");
  expect((await ask(SALES)).text).toBe(FROM_MODEL);
  await command(`keep ${old}`);
  expect(figureOf(await ask(SALES))).toBe(3);
});

it("lets a thumbs-down that came first stand against the same query, until a teacher settles it", async () => {
  const { ask, answered, teach, vote, command, lastRequest } = await startChat();
  const down = await answered(SALES, [showsCount("orders", { status: "open", country: "FR" })]);
  const marked = await vote(down, "down");
  expect(marked).toContain(`/why ${idIn(marked)}`);
  await command(`why ${idIn(marked)} Sales are shipped orders`);

  const again = await teach(`${SALES} Thanks!`, [showsCount("orders", { country: "FR", status: "open" })]);
  expect(lastRequest()).toMatch(/answers_marked_wrong.*Sales are shipped orders/);
  expect(again).toContain("Withdrawn");
  expect((await ask(SALES)).text).toBe(FROM_MODEL);

  await command(`keep ${idIn(again)}`);
  await vote(down, "down");
  expect(figureOf(await ask(SALES))).toBe(1);
});

it("keeps stored answers that collide, as disputed", async () => {
  const { core, ask, command } = await startChat();
  const stored = (question, filter) => {
    const calls = [
      { tool: "run_mql", input: JSON.stringify({ operation: "count", collection: "orders", filter }) },
    ];
    return newExample({ scope: "shared", question, earlier: [], calls, reads: [], learnedAt: new Date() }, [
      importVote(new Date()),
    ]);
  };
  const rivals = [stored("What's sold?", {}), stored("What is sold?", { status: "shipped" })];
  await core.memory.merge(rivals);
  expect((await ask("What is sold?")).text).toBe(FROM_MODEL);
  expect((await command("memory")).match(/disputed example/g)).toHaveLength(2);
  await command(`keep ${rivals[0]._id}`);
  expect(figureOf(await ask("What is sold?"))).toBe(3);
});

it("reviews what went wrong and what is asked often, with what to do", async () => {
  const { model, ask, answered, teach, vote, command } = await startChat();
  expect(await command("review")).toBe("Nothing needs a review.");
  const wrong = idIn(await vote(await answered("How many parcels?", shipped), "down"));
  await command(`why ${wrong} Parcels are not orders`);
  const held = idIn(await teach(SALES, all));
  expect(await command(`memory ${held}`)).toMatch(/by <@ann> on \d{4}-.*replays[^]*"collection":"orders"/);
  await command("remember Sales means shipped");
  for (let times = 0; times < 3; times++) await ask("Who is our best customer?");
  model.script(fails(400));
  await ask("What broke?");

  const calls = model.requests.length;
  const lines = (await command("review")).split("\n").filter((line) => line.startsWith("- "));
  expect(lines).toEqual([
    expect.stringMatching(`How many parcels.*Parcels are not orders.*/keep ${wrong}`),
    expect.stringMatching(`How many sales.*may change its meaning.*/keep ${held}`),
    expect.stringMatching(/What broke.*ask it again/i),
    expect.stringMatching(/best customer.*3 times.*Approve/),
  ]);
  expect(model.requests).toHaveLength(calls);
});
