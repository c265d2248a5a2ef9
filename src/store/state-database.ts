import { type Db, MongoServerError } from "mongodb";
import { MangoError } from "../base/errors.js";
import { hashOf } from "../base/hash.js";
import { FORMAT } from "./format.js";

// A write that only the primary has is lost in a step-down, and a question with it.
export const STATE_OPTIONS = {
  ignoreUndefined: true,
  readPreference: "primary",
  writeConcern: { w: "majority", journal: true },
} as const;

/**
 * The state database for the data of this name. `named` belongs to the first name that it meets, and any other
 * gets a database beside it, so that one's examples and watches never run against another's data.
 */
export async function stateFor(dataName: string, named: Db): Promise<Db> {
  const owner = await ownerOf(named, dataName);
  if (owner === dataName) return named;

  const sibling = named.client.db(siblingName(named.databaseName, dataName), STATE_OPTIONS);
  await ownerOf(sibling, dataName).catch((cause: unknown) => {
    if (!(cause instanceof MongoServerError && cause.codeName === "Unauthorized")) throw cause;
    throw new MangoError(
      `The state in "${named.databaseName}" belongs to the database "${owner}", not "${dataName}". Give MANGO_STATE_URI another database, or let its user write to "${sibling.databaseName}". To move the state on purpose, see docs/deployment.md.`,
      { cause },
    );
  });
  return sibling;
}

async function ownerOf(state: Db, proposed: string): Promise<string | undefined> {
  const tie = await state
    .collection<{ _id: string; format: number; name: string }>("revisions")
    .findOneAndUpdate(
      { _id: "database" },
      { $setOnInsert: { format: FORMAT, name: proposed } },
      { upsert: true, returnDocument: "after" },
    );
  return tie?.name;
}

/** A name has at most 63 bytes, and two may not differ only in case, so the hash is what keeps them apart. */
function siblingName(...names: string[]): string {
  return [...names.map((name) => name.replaceAll(/\W/g, "").slice(0, 26)), hashOf(names, 6)].join("_");
}
