import type { Collection, Db } from "mongodb";
import { FORMAT } from "../../store/format.js";

interface StoredThread {
  /** Its `threadKey`. */
  _id: string;
  format: number;
  expiresAt: Date;
  people: string[];
  /** Whether `people` covers the thread from its first message. */
  complete?: true;
}

export function threadKey(platform: string, { id }: { id: string }): string {
  return `${platform}:${id}`;
}

export async function openThreads(state: Db, expiry: () => Date): Promise<Threads> {
  const collection = state.collection<StoredThread>("threads");
  await collection.createIndex({ expiresAt: 1 }, { expireAfterSeconds: 0 });
  return new Threads(collection, expiry);
}

/** Who has written in the threads that Mango is part of. */
export class Threads {
  constructor(
    private readonly collection: Collection<StoredThread>,
    private readonly expiry: () => Date,
  ) {}

  /**
   * Records that `people` wrote in a thread, and says whether it is between one person and Mango.
   * Undefined if Mango is no part of the thread. A message that `joins` makes it one.
   */
  async hear(
    id: string,
    people: string[],
    { joins = false, complete = false },
  ): Promise<{ isSolo: boolean } | undefined> {
    const thread = await this.collection.findOneAndUpdate(
      { _id: id },
      {
        $addToSet: { people: { $each: people } },
        $set: { format: FORMAT, expiresAt: this.expiry(), ...(complete && { complete }) },
      },
      { upsert: joins, returnDocument: "after" },
    );
    return thread ? { isSolo: thread.complete === true && thread.people.length === 1 } : undefined;
  }
}
