import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { sourcesOf, urlsIn } from "../../src/web/links.js";

it.each([
  ["See https://a.example/x?y=1&z=2#top.", ["https://a.example/x?y=1&z=2#top"]],
  ["(see https://a.example/Mango_(fruit)), ok?", ["https://a.example/Mango_(fruit)"]],
  ["[https://a.example](https://b.example/x)", ["https://a.example", "https://b.example/x"]],
  ["<https://a.example/x|the page> and `http://b.example`", ["https://a.example/x", "http://b.example"]],
  [
    "**https://a.example/x**, _https://b.example/y_ https://c.example/z_",
    ["https://a.example/x", "https://b.example/y", "https://c.example/z_"],
  ],
  ["https://a.example/1,2,https://b.example?q[]=1", ["https://a.example/1,2", "https://b.example?q[]=1"]],
  ["“https://a.example/東京”と https://b.example。次", ["https://a.example/東京", "https://b.example"]],
  ["try www.a.example/x or www.a.example/x!", ["https://www.a.example/x"]],
  ["users.id, me@www.a.example, ftp://a.example, http://", []],
])("finds the URLs in %s", (text, urls) => {
  expect(urlsIn(text)).toEqual(urls);
});

describe("sourcesOf", () => {
  const link = (name) => ({ title: `The page about ${name}`, url: `https://a.example/${name}` });
  const search = (...names) => ({
    name: "web_search",
    data: { results: names.map((name) => ({ ...link(name), snippet: "" })) },
  });
  const fetched = (name) => ({ name: "web_fetch", data: { ...link(name), markdown: "" } });

  it("lists what was fetched, then what was cited by URL or title, each once", () => {
    const answer =
      "See https://a.example/ten, https://a.example/six, The page about two and https://made-up.example.";
    expect(sourcesOf([search("one", "two", "ten", "six"), fetched("six")], answer)).toEqual(
      ["six", "two", "ten"].map(link),
    );
  });

  it("falls back to the best results of each search", () => {
    expect(sourcesOf([search("a", "b", "c"), search("x", "y")], "42")).toEqual(["a", "x", "b"].map(link));
  });

  it("lists five at most", () => {
    expect(sourcesOf(["a", "b", "c", "d", "e", "f"].map(fetched), "")).toHaveLength(5);
  });

  it("takes no link from a database row, nor one that is not http", () => {
    const data = [{ url: "javascript:alert(1)" }, { url: "https://b.example/x", title: null }];
    const calls = [
      { name: "run_mql", data: link("row") },
      { name: "web_search", data },
    ];
    expect(sourcesOf(calls, "")).toEqual([{ title: "b.example", url: "https://b.example/x" }]);
  });

  it("finds nothing in data of other shapes", () => {
    const property = fc.property(
      fc.constantFrom("web_search", "web_fetch"),
      fc.anything({ key: fc.constantFrom("url", "title", "results") }),
      (name, data) => {
        expect(sourcesOf([{ name, data }], "")).toEqual([]);
      },
    );
    fc.assert(property, { seed: 6 });
  });
});
