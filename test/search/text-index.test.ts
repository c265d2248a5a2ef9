import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { RELATED, TextIndex } from "../../src/search/text-index.js";

function indexOf(texts) {
  const index = new TextIndex();
  for (const text of texts) index.add(text, text);
  return index;
}

const related = (index, query) =>
  [...index.search(query)].filter(({ score }) => score >= RELATED).map(({ id }) => id);

const WORDINGS = [
  ["How many invoices are overdue?", "Count the overdue invoices"],
  ["What is the average invoice amount?", "mean amount of an invoice"],
  ["Which invoice has the largest amount?", "invoice with the maximum amount"],
  ["Which invoice has the smallest amount?", "invoice with the lowest amount"],
  ["Top 5 warehouses", "the five biggest warehouses"],
  ["Top 10 warehouses", "the ten biggest warehouses"],
  ["Drivers who have a licence", "drivers with a licence"],
  ["Drivers without a licence", "drivers who don’t have a licence"],
  ["How many customers signed up?", "number of client signups"],
  ["What was the largest order of 2025?", "biggest order"],
  ["What is the return rate?", "returns"],
  ["How many orders are open?", "how many odrers are open"],
  ["Subscriptions that expire soon", "subscritpions"],
  ["Revenue per region", "revnue by regoin"],
  ["order_items unitPrice HTTPStatus", "unit price of order items"],
  ["userIDs firstname", "user id and first name"],
  ["Crème brûlée vendue à Zürich", "creme brulee zurich"],
  ["Sklepy w Łodzi, Tromsø", "lodzi tromso"],
  ["Số đơn hàng hôm nay", "so don hang"],
  ["先月の売上はいくらですか", "先月の売上を教えてください"],
  ["りんごはいくつありますか", "りんご"],
  ["¿Cuántos pedidos se enviaron ayer?", "pedidos enviados ayer"],
  ["Wie viele Bestellungen gibt es in der Hauptstraße?", "Bestellung HAUPTSTRASSE"],
  ["Сколько заказов отменено?", "отменённые заказы"],
  ["先週の注文は何件ですか", "先週の注文数を教えて"],
  ["アクティブユーザーは何人いますか", "ﾕｰｻﾞｰ数"],
  ["上个月销售额最高的产品是什么", "哪个产品上个月的销售额最多"],
  ["有多少客户来自北京", "北京的客户数量"],
  ["iPhoneの在庫", "iphone"],
  ["지난주 주문은 몇 건입니까", "지난주 주문 건수"],
  ["ยอดขายเดือนนี้เท่าไหร่", "ยอดขายเดือนนี้"],
];
const saved = WORDINGS.map(([text]) => text);
const crowd = Array.from({ length: 10_000 }, (_, n) => `How many parcels left depot ${n} last week?`);
const pools = { small: indexOf(saved), large: indexOf([...saved, ...crowd]) };

describe("a saved text", () => {
  it.each(WORDINGS)("%s is found by: %s", (text, query) => {
    expect(related(indexOf([text]), query)).toEqual([text]);
    expect(related(pools.small, query)[0]).toBe(text);
    expect(related(pools.large, query)[0]).toBe(text);
  });

  it.each([
    "How many penguins were there last week?",
    "What are the top 5 songs?",
    "What is the average age of a pilot?",
    "Write me a poem about autumn",
    "what is the",
    "明日の天気は何ですか",
    "有多少员工",
    "",
  ])("is unrelated to: %s", (query) => {
    for (const index of [...saved.map((text) => indexOf([text])), pools.small, pools.large]) {
      expect(related(index, query)).toEqual([]);
    }
  });
});

it("skips what is removed while its matches are being read", () => {
  const index = indexOf(["red apples", "big red apples", "big sweet red apples"]);
  const seen = [];
  for (const { id } of index.search("red apples")) {
    seen.push(id);
    index.remove("big red apples");
    index.add("pears", "pears");
  }
  expect(seen).toEqual(["red apples", "big sweet red apples"]);
});

const word = fc.constantFrom(
  ..."order orders odrer item client customer most of 5 注文 constructor reorder".split(" "),
);
const text = fc.oneof(
  fc.array(word, { maxLength: 6 }).map((words) => words.join(" ")),
  fc.string({ unit: "binary" }),
);

it("ranks as a new index of the same texts would, whatever was added and removed before", () => {
  const changes = fc.array(fc.tuple(fc.nat(8), fc.option(text, { freq: 3 })), { size: "medium" });
  const property = fc.property(changes, text, (history, query) => {
    const [worn, fresh, texts] = [new TextIndex(), new TextIndex(), new Map()];
    for (const [id, content] of history) {
      texts.set(id, content);
      if (content === null) worn.remove(id);
      else worn.add(id, content);
    }
    for (const [id, content] of texts) if (content !== null) fresh.add(id, content);

    const scores = [...worn.search(query)].map(({ score }) => score);
    const byId = (index) => Object.fromEntries([...index.search(query)].map(({ id, score }) => [id, score]));
    expect(worn.size).toBe(fresh.size);
    expect(byId(worn)).toEqual(byId(fresh));
    expect(scores).toEqual(scores.filter((score) => score > 0 && score <= 1).sort((a, b) => b - a));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("gives a text's own words the full score", () => {
  for (const own of saved) expect([...pools.small.search(own)][0]).toEqual({ id: own, score: 1 });
});
