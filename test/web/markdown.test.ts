import { expect, it } from "vitest";
import { mainContent } from "../../src/web/main-content.js";
import { toMarkdown } from "../../src/web/markdown.js";

function convert(html, maxChars = 50_000) {
  const { content, baseUrl } = mainContent(html, "https://a.example/docs/page", maxChars);
  return toMarkdown(content, baseUrl);
}

const prose = `<p>${"Mangoes ripen in summer, and are picked by hand. ".repeat(12)}</p>`;

it.each([
  ["main", `<div>Junk</div><main><header><h2>Season</h2></header>${prose}</main>`],
  ["article", `<div>Junk</div><article><h2>Season</h2>${prose}</article>`],
  ["nothing", `<div class="sidebar"><a href="/x">Junk</a></div><div><h2>Season</h2>${prose}${prose}</div>`],
])("keeps only the content of a page that marks it with %s", (_, content) => {
  const markdown = convert(`<!doctype html><html><head><style>.Junk{}</style></head><body>
    <header>Junk</header><nav>Junk</nav>${content}<p hidden>Junk</p><script>Junk()</script><footer>Junk</footer>`);
  expect(markdown).toMatch(/^## Season\n\nMangoes ripen/);
  expect(markdown).not.toContain("Junk");
});

it("keeps every article of a list, and a table that lies apart from the prose", () => {
  expect(convert("<article>First</article><article>Second</article>")).toBe("First\n\nSecond");
  expect(
    convert(`<div>${prose}</div><div class="sidebar"><table><tr><td>Rate<td>4.5</table></div>`),
  ).toContain("| Rate | 4.5 |");
});

it("keeps figures that lie apart from the prose, but not for those of a footer or a link", () => {
  const cards =
    "<div><div><h3>Basic</h3><span>$9 a month</span></div><div><h3>Pro</h3><span>$29</span></div></div>";
  expect(convert(`<div class="hero"><h1>Plans</h1>${prose}</div>${cards}`)).toMatch(/\$9 a month[^]*\$29/);
  const junk = '<div><a href="/x">10 Junk tips</a></div><div id="pageFooter">Junk 2026</div>';
  expect(convert(`<div>${prose}${prose}</div>${junk}`)).not.toContain("Junk");
});

it("keeps each value under its heading", () => {
  const html = `<table><caption>Rates</caption><tr><th>Zone<th colspan=2>Price
    <tr><td rowspan=2>EU<td><td><p>a|b</p><p>c</p><tr><td><b>1</b><td><del>3</del> 2</table>`;
  expect(convert(html)).toBe(
    [
      "Rates",
      "",
      "| Zone | Price | Price |",
      "| --- | --- | --- |",
      "| EU |  | a\\|b c |",
      "| EU | **1** | ~~3~~ 2 |",
    ].join("\n"),
  );
});

it("looks through a table that is only layout", () => {
  expect(convert("<table><tr><td>Intro<td><table><tr><th>A<tr><td>1</table></table>")).toBe(
    "Intro\n\n| A |\n| --- |\n| 1 |",
  );
});

it("keeps code and names as they are written", () => {
  const html = '<p>Use order_id</p><pre class="language-js">if (a &lt; b) {<br>  <i>```</i>\n}</pre>';
  expect(convert(html)).toBe("Use order_id\n\n````js\nif (a < b) {\n  ```\n}\n````");
});

it("makes links absolute, and drops those that lead nowhere", () => {
  const html = `<base href="/v2/"><p><a href="a(1)?x=1&amp;y=2">one</a> <a href="javascript:go()">two</a><a href="#top">¶</a>
    <img src="c.png" alt="Chart"> <img src="data:image/png;base64,AAAA" alt="Logo">`;
  expect(convert(html)).toBe(
    "[one](https://a.example/v2/a%281%29?x=1&y=2) two ![Chart](https://a.example/v2/c.png) Logo",
  );
});

it("reads text under 20,000 nested elements", () => {
  expect(convert(`${"<div>".repeat(20_000)}<p>Deep</p><p>down</p>`)).toBe("Deep down");
});

it("converts no more of a long page than will be read", () => {
  const { content, partial } = mainContent(prose.repeat(3500), "https://a.example", 1000);
  expect(content).toBe(prose.repeat(2));
  expect(partial).toBe(true);
});
