import { expect, it } from "vitest";
import { SALES, startScheduling } from "./schedules-support.js";

it.each(["slack", "discord"])(
  "gives the scorecard on %s, by command and as a report with its picture",
  async (on) => {
    const { chat, fire, model } = await startScheduling({ ...SALES, on });
    expect(await chat.command("scorecard 2026-03")).toMatch(/Revenue: \$40\.00 \(▲ 60% from \$25\.00\) · ▁+/);

    await chat.command("schedule daily 9:00 How did we do in March 2026?");
    expect(await fire()).toEqual([expect.stringContaining("Revenue: $40.00")]);
    expect(chat.files(chat.posts()[0]).map(({ name }) => name)).toEqual(["scorecard-2026-03.png"]);
    expect(model.requests).toHaveLength(0);
  },
);
