import { expect, it } from "vitest";
import { COMPANIES } from "./companies.js";
import { readerOf, shorthandOf, wordingsOf } from "./support.js";

it.each(Object.keys(COMPANIES))(
  "misreads none of the %s's wordings, and reads four in five of the routine ones",
  async (name) => {
    const { read } = await readerOf(COMPANIES[name]);
    const results = [];
    for (const each of wordingsOf(name))
      results.push({ ...each, got: shorthandOf(await read(each.wording).catch(() => ({}))) });

    expect(results.filter(({ got, label }) => got !== "-" && got !== label)).toEqual([]);
    for (const part of [true, false]) {
      const routine = results.filter(({ label, isKeptAside }) => label !== "-" && isKeptAside === part);
      expect(routine.filter(({ got }) => got !== "-").length / routine.length).toBeGreaterThanOrEqual(0.8);
    }
  },
);
