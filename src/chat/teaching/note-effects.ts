import { clip } from "../../base/text.js";
import type { Note } from "../../memory/entry.js";
import { heldBackBy, notesLike } from "../../memory/holds.js";
import { NOTES_BUDGET } from "../../memory/recall.js";
import type { Known } from "./services.js";
import { type Audience, type Taught, together, told } from "./taught.js";

const QUESTIONS_NAMED = 5;
const NOTES_NAMED = 3;
const EXCERPT_CHARS = 120;

/** What whoever saves a note should know: the questions that it holds back, and the notes that it may contradict. */
export async function effectsOf(
  note: Note,
  { recall, inspector }: Known,
  { prefix }: Audience,
): Promise<Taught> {
  const parts: Taught[] = [];
  const held = await heldBackBy(note, recall, inspector);
  if (held.length > 0) {
    const named = held.slice(0, QUESTIONS_NAMED).map(({ question }) => excerpt(question));
    const more = held.length > named.length ? ` and ${held.length - named.length} more` : "";
    const [what, them] =
      held.length === 1 ? ["this verified question", "it"] : ["these verified questions", "them"];
    const notice = `It holds back ${what}: ${named.join(", ")}${more}. If it does not change ${them}: ${prefix}keep ${note._id}`;
    parts.push(told(notice, [`Keep ${them}`, `keep ${note._id}`]));
  }
  for (const other of notesLike(note, recall).slice(0, NOTES_NAMED)) {
    parts.push(told(`An earlier note on the same term (${other._id}): ${excerpt(other.text)}`));
  }
  if (!recall.hasRoomForAllNotes()) {
    const budget = NOTES_BUDGET.toLocaleString("en-US");
    parts.push(
      told(
        `The notes here are now over ${budget} characters, so the model gets only the most relevant. Forget some, or make those that always apply rules in the definitions file.`,
      ),
    );
  }
  return together(parts);
}

export function excerpt(text: string): string {
  return `“${clip(text.replaceAll(/\s+/g, " "), EXCERPT_CHARS)}”`;
}
