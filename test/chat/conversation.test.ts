import { describe, expect, it } from "vitest";
import { gate, startMango } from "../support/bot.js";
import {
  briefingOf,
  calls,
  fails,
  questionOf,
  resultsOf,
  runs,
  says,
  shows,
  showsCount,
} from "../support/model.js";

const byCountry = {
  operation: "aggregate",
  collection: "orders",
  pipeline: [{ $group: { _id: "$country", revenue: { $sum: "$total" } } }, { $sort: { _id: 1 } }],
};

describe.each(["slack", "discord"])("on %s", (on) => {
  it("answers in one message: the table first, then the sentence, in two model calls", async () => {
    const { chat, model, turns, idle } = await startMango({ on });
    const sentence = gate();
    model.script(shows(byCountry, { title: "Revenue by country" }), sentence.hold(says("France leads.")));

    const question = chat.mention("Which country buys most?");
    chat.redeliver(question);
    const reply = await chat.until(() => chat.replies(question).find(({ text }) => /FR\W+50/.test(text)));
    expect(reply.text).toContain("⏳");
    sentence.open();
    await chat.answerTo(question);
    await idle();
    chat.redeliver(question);
    await chat.ask("");
    await idle();

    expect(reply.text).toMatch(/^France leads\.[^]*Revenue by country[^]*DE\W+25/);
    expect(chat.replies(question)).toEqual([reply]);
    expect(model.requests).toHaveLength(2);
    expect(JSON.stringify(model.requests[0].system)).toContain("placedAt");
    expect(JSON.stringify(model.requests)).not.toContain(chat.users.ann);
    expect(await turns.findOne({ question: "Which country buys most?" })).toMatchObject({
      user: { id: chat.users.ann },
      channel: { id: chat.channels.public },
      outcome: { modelCalls: 2, queries: [{ rows: 2 }], tokens: { output: 100 } },
      durationMs: expect.any(Number),
    });
  });

  it("attaches a chart, and the whole of a long result as CSV", async () => {
    const days = Array.from({ length: 150 }, (_, day) => ({ day, sales: day * 3, note: "=1+1" }));
    const { chat, model } = await startMango({ on, data: { days } });
    const request = { operation: "find", collection: "days", projection: { _id: 0 }, sort: { day: 1 } };
    model.script(
      shows(request, { title: "Sales", chart: { kind: "line", x: "day", y: ["sales"] } }),
      says("Up."),
    );

    const reply = await chat.ask("Sales by day?");
    const [chart, csv] = await chat.until(() => chat.files(reply).length === 2 && chat.files(reply));

    expect(reply.text).toMatch(/Showing \d+ of 150 rows/);
    expect(reply.text).not.toContain("stop at");
    expect(chart.content.subarray(1, 4).toString()).toBe("PNG");
    expect(csv.content.toString().trim().split("\r\n")).toHaveLength(151);
    expect(csv.content.toString()).toContain("149,447,'=1+1");
  });

  it("says that the CSV of a cut result is cut too", async () => {
    const days = Array.from({ length: 10_001 }, (_, day) => ({ day }));
    const { chat, model } = await startMango({ on, data: { days } });
    model.script(shows({ operation: "find", collection: "days", projection: { _id: 0 } }), says("Many."));
    expect((await chat.ask("Every day?")).text).toContain(
      "more than 10,000 rows. The result and any CSV stop at 10,000.",
    );
  });

  it("takes follow-ups without a mention, across a restart, until someone else joins", async () => {
    const { chat, model, restart, idle } = await startMango({ on });
    model.script(showsCount("orders"), says("Three."), says("As I said."), says("Yes, Bob."));
    const first = await chat.ask("How many orders?");
    await restart();

    await chat.answerTo(chat.say("Are you sure?", { thread: first }));
    expect(JSON.stringify(model.requests[2].messages)).toMatch(
      /How many orders\?.*run_mql.*Three\..*Are you sure\?/,
    );

    chat.say("Looks low to me", { thread: first, user: chat.users.bob });
    chat.say("I agree, Bob", { thread: first });
    await chat.ask("Is it low?", { thread: first, user: chat.users.bob });
    await idle();
    expect(model.requests.slice(3).map(questionOf)).toEqual(["Is it low?"]);
    expect(briefingOf(model.requests[3])).toContain("Looks low to me");
  });

  it("gives help for an empty mention, and commands without the model", async () => {
    const { chat, model } = await startMango({
      on,
      data: { orders: [{ items: [{ sku: "a" }] }], order_log: [], users: [] },
    });
    expect((await chat.ask("")).text).toContain("How many order");
    expect(await chat.command("stats orders")).toMatch(/orders\W+1\W+\d.*B/);
    expect(await chat.command("describe orders")).toMatch(/items\.sku\W+String/);
    const listed = await chat.command("collections ORDER*");
    expect(listed).toContain("order_log");
    expect(listed).not.toContain("users");
    expect(await chat.command("describe ordres")).toContain("orders");
    expect(await chat.command("help")).toContain("/mango watch <when> <question>");
    expect(model.requests).toEqual([]);
  });
});

it("reads people's own thread when called into it", async () => {
  const { chat, model } = await startMango();
  model.script(says("Two."));
  const root = chat.say("We should chase the open orders", { user: chat.users.bob });
  await chat.ask("how many is that?", { thread: root });
  expect(briefingOf(model.requests[0])).toContain("We should chase the open orders");
});

it("answers a thread's questions in order, and other threads meanwhile", async () => {
  const { chat, model, idle } = await startMango();
  const slow = gate();
  model.always((request) =>
    (questionOf(request) === "first" ? slow.hold(says("A")) : () => says(`On ${questionOf(request)}`))(),
  );

  const first = chat.mention("first");
  await expect.poll(() => model.requests).toHaveLength(1);
  for (const text of ["second", "third"]) chat.mention(text, { thread: first });
  expect((await chat.ask("elsewhere")).text).toBe("On elsewhere");
  slow.open();
  await chat.until(() => chat.replies(first).length === 3);
  await idle();

  expect(chat.replies(first).map(({ text }) => text)).toEqual(["A", "On second", "On third"]);
});

it("shows only the query that mended a failed one", async () => {
  const { chat, model } = await startMango();
  model.script(
    showsCount("ordrs"),
    calls(["describe_collection", { collection: "orders" }]),
    showsCount("orders"),
    says("Three."),
  );
  const { folded } = await chat.ask("How many orders?");
  expect(resultsOf(model.requests[1])).toMatchObject([
    { is_error: true, content: expect.stringContaining("orders") },
  ]);
  expect(folded.match(/db\.\w+/g)).toEqual(["db.orders"]);
});

it("says why it has no answer, and leaves nothing working", async () => {
  const { chat, model } = await startMango();
  model.script(
    fails(401),
    runs({ operation: "find", collection: "orders" }),
    says("The total is 12", "model_context_window_exceeded"),
    says("", "refusal"),
    says(""),
  );
  expect((await chat.ask("a")).text).toContain("check ANTHROPIC_API_KEY");
  const cut = (await chat.ask("b")).text;
  expect(cut).toContain("cut off");
  expect(cut).not.toMatch(/12|shipped/);
  expect((await chat.ask("c")).text).toContain("declined");
  expect((await chat.ask("d")).text).toContain("no answer");
  expect((await chat.ask("x".repeat(8_001))).text).toContain("my limit is 8,000");
  expect(model.requests).toHaveLength(5);
});

it("posts once though the response is lost, outlasts an outage, and owns up to a failed upload", async () => {
  const { chat, model, idle } = await startMango();
  model.script(shows(byCountry, { chart: { kind: "bar", x: "_id", y: ["revenue"] } }), says("France."));
  chat.fail("post", "lost_response");
  chat.fail("edit", "outage", 2);
  chat.fail("upload", "refusal", Infinity);

  const question = chat.mention("Who leads?");
  await chat.answerTo(question);
  await idle();
  expect(chat.replies(question).map(({ text }) => text)).toEqual([
    expect.stringMatching(/^France\.[^]*upload of result\.png failed/),
  ]);
});

it("deletes its own post when another worker's was recorded first", async () => {
  const { chat, model, turns, idle } = await startMango();
  model.script(says("Three."));
  const api = chat["api"];
  const serve = api.serve.bind(api);
  let first;
  api.serve = async (request) => {
    if (!first && request.url.endsWith("chat.postMessage")) {
      first = chat.store(
        question.channel,
        question.id.split(":")[1],
        { user: chat.mango },
        { text: "⏳", pings: [], links: [] },
      );
      await turns.updateOne(
        {},
        { $set: { posted: { thread: { channel: first.channel, id: first.thread }, ids: [first.id] } } },
      );
    }
    return serve(request);
  };

  const question = chat.mention("How many orders?");
  await chat.answerTo(question);
  await idle();
  expect(chat.replies(question)).toMatchObject([{ id: first.id, text: "Three." }]);
});

it("keeps the table when the chart does not fit it", async () => {
  const { chat, model, idle } = await startMango();
  model.script(shows(byCountry, { chart: { kind: "bar", x: "_id", y: ["profit"] } }), says("France."));
  const reply = await chat.ask("Who leads?");
  await idle();
  expect(reply.text).toMatch(/FR\W+50[^]*There is no chart/);
  expect(chat.files(reply)).toEqual([]);
});
