const IN_WORDS_OR_VOTES = {
  // Found in the turn that gave the answer.
  history: () => "it depends on earlier messages",
  list: () => "it depends on an attached list",
  momentary: () => "its query holds only for that moment",
  fixed_date: () => "it contains a fixed date that the question does not state",
  personal: () => "its query would not change with the person who asked",
  moving: () => 'its query holds a fixed value for words such as "this" or "the latest"',
  copied: () => "it may use values from an earlier result",
  no_query: () => "it ran no query",
  unfinished: () => "the answer was unfinished",
  other_tools: () => "it used more than queries",
  partly_failed: () => "one of its queries failed",
  unshown: () => "it rests on more queries than it shows",
  // Known only by its sentence, so a new approval judges it again.
  recorded: (sentence: string) => sentence,
  // Found in memory.
  withdrawn: () => "it has a thumbs-down",
  replaced: () => "a later answer replaced it",
  disputed: () => "another verified answer to the same question differs",
  corrected: (id: string) => `a later answer in its thread (${id}) may correct it`,
  note: (id: string) => `the note ${id} may change its meaning`,
  rule: (text: string) => `a new rule may change its meaning (${text})`,
  defined: () => "some of its words have since been defined, and its query does not use that definition",
  note_removed: () => "a note or rule that it followed has been removed",
  // Found when it is asked.
  in_thread: () => "earlier messages here may change its meaning; ask it in a new thread or a channel",
} satisfies Record<string, (detail: string) => string>;

const IN_DATA = {
  changed: (change: string) => change,
  missing: (fields: string) => `it reads ${fields}, which I cannot find`,
  refused: (cause: string) => `its query is refused (${cause})`,
  failed: (cause: string) => `its query failed (${cause})`,
  warned: (warning: string) => `it draws a warning that it did not have when approved (${warning})`,
  spoiled: (sentence: string) => `the data would spoil it (${sentence})`,
  new_value: (value: string) => `its query lists some values of a field, and ${value} is new`,
  renamed: (change: string) => change,
  doubted: () => "its last replay was in doubt",
  zero: (value: string) => `it finds nothing, and I cannot tell whether ${value} is still stored`,
  value_gone: (value: string) => `it looks for ${value}, which is no longer stored`,
} satisfies Record<string, (detail: string) => string>;

const WORDING = { ...IN_WORDS_OR_VOTES, ...IN_DATA };

export type ObstacleCode = keyof typeof WORDING;
export const OBSTACLE_CODES = Object.keys(WORDING) as ObstacleCode[];

/** A reason against a replay. */
export interface Obstacle {
  code: ObstacleCode;
  detail?: string | undefined;
}

/** A clause, such as "it has a thumbs-down". */
export function obstacleText({ code, detail = "" }: Obstacle): string {
  return WORDING[code](detail);
}

/** Whether it says how the data has moved away from a saved query. */
export function isAboutData({ code }: Obstacle): boolean {
  return code in IN_DATA;
}
