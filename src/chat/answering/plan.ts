import type { SavedCall } from "../../memory/entry.js";
import type { Reply } from "../port/reply.js";

/** The tool calls that answer a question with no model. Plain JSON, so that a schedule can keep it. */
export interface AnswerPlan {
  kind: "verified" | "pattern" | "metric";
  calls: SavedCall[];
  /** The id of the verified example that it comes from. */
  example?: string | undefined;
  /** What the reply says of where its figures come from. */
  label: Pick<Reply, "text" | "verified">;
}
