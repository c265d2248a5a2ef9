import { describe, expect, it } from "vitest";
import { FairQueue } from "../../src/mongo/driver/fair-queue.js";

function jobsOn(queue) {
  const started = [];
  const finishers = new Map();
  const add = (name, signal) =>
    queue.run(
      () =>
        new Promise((resolve) => {
          started.push(name);
          finishers.set(name, resolve);
        }),
      { asker: name[0], signal },
    );
  const finish = async (name) => {
    finishers.get(name)();
    await new Promise(setImmediate);
  };
  return { started, add, finish };
}

describe("the queue for queries", () => {
  it("gives a free place to whoever has least running, and then by turns", async () => {
    const { started, add, finish } = jobsOn(new FairQueue(2));
    for (const name of ["a1", "a2", "a3", "a4", "b1", "b2", "c1"]) void add(name);
    expect(started).toEqual(["a1", "a2"]);
    for (const name of ["a1", "a2", "b1", "c1", "a3"]) await finish(name);
    expect(started).toEqual(["a1", "a2", "b1", "c1", "a3", "b2", "a4"]);
  });

  it("lets a waiting job leave, and frees the place of one that fails", async () => {
    const queue = new FairQueue(1);
    const { started, add, finish } = jobsOn(queue);
    await expect(queue.run(() => Promise.reject(new Error("Failed")), {})).rejects.toThrow("Failed");
    const stop = new AbortController();
    void add("a1");
    const leaving = add("b1", stop.signal);
    void add("c1");
    stop.abort(new Error("Stopped"));
    await expect(leaving).rejects.toThrow("Stopped");
    await finish("a1");
    expect(started).toEqual(["a1", "c1"]);
  });
});
