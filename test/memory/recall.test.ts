import { expect, it } from "vitest";
import { buildMongoTools, openMemory, ToolRegistry } from "../../src/index.js";
import { foldQuestion } from "../../src/memory/entry.js";
import { entryOf } from "../../src/memory/file-format.js";
import { freshDb } from "../support/mongo.js";

const example = (question, collection = "orders") =>
  entryOf({ question, tool_name: "run_mql", tool_args: { operation: "count", collection } }, new Date());

it("folds case, spacing and end punctuation, and nothing else", () => {
  expect(foldQuestion(" ¿Cuántos  PEDIDOS\nhay?! ")).toBe(foldQuestion("cuántos pedidos hay"));
  expect(new Set(["over 1.5", "over 15", "over -15", "over 15%"].map(foldQuestion)).size).toBe(4);
});

it("filters by policy before it ranks, and sees what another process saves and forgets", async () => {
  const [db, state] = await Promise.all([freshDb({ orders: [], secret: [] }), freshDb()]);
  const [mine, theirs] = await Promise.all([openMemory(state), openMemory(state)]);
  const tools = new ToolRegistry().addMany(
    buildMongoTools(db, { memory: mine, hide: { collections: ["secret"] } }),
  );
  const search = async (question) =>
    (await tools.execute("search_saved_correct_tool_uses", { question, limit: 1 })).data.examples.map(
      (each) => each.question,
    );
  expect(await search("late orders")).toEqual([]);

  const allowed = example("How many orders were late in March?");
  await theirs.merge([example("late orders", "secret"), allowed, example("先月の注文は何件ですか")]);
  expect(await search("late orders")).toEqual(["How many orders were late in March?"]);
  expect(await search("先月の注文件数")).toEqual(["先月の注文は何件ですか"]);

  await theirs.forget(allowed._id);
  expect(await search("late orders")).toEqual([]);
});
