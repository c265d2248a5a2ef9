const BOLD = /(?<![\p{L}\p{N}*_])(\*\*|__|\*)(?=[^\s*_])([^*]{1,500}?)(?<=[^\s*_])\1(?![\p{L}\p{N}*_])/gu;
const CONTRACTIONS: [RegExp, string][] = [
  [/\b(?:can't|can not)\b/gi, "cannot"],
  [/\bwon't\b/gi, "will not"],
  [/\b(is|are|was|were|do|does|did|has|have|had|could|would|should)n't\b/gi, "$1 not"],
  [/\b(what|who|where|when|how|that|there|it)'s\b/gi, "$1 is"],
  [/\b(what|who|we|they|you|there)'re\b/gi, "$1 are"],
  [/\b(what|who|we|they|you|i)'ve\b/gi, "$1 have"],
  [/\b(what|who|we|they|you|i)'ll\b/gi, "$1 will"],
  [/\bi'm\b/gi, "I am"],
];

const EMOJI =
  "(?:[🙏👋🙂😊😀😃😄☺👍][\\u{1F3FB}-\\u{1F3FF}\\uFE0F]?|:(?:pray|wave|slightly_smiling_face|blush|smiley?|grinning|relaxed|\\+1):(?::skin-tone-\\d:)?)";
const THANKS = "(?:please|pls|plz|thanks|thank you|many thanks|thx|cheers)";
const GREETING = "(?:hi|hello|hey|hiya|good (?:morning|afternoon|evening))(?: (?:mango|there|team|all))?";
const OPENER =
  "(?:how|what|which|who|when|where|why|show|list|give|tell|can|could|is|are|do|does|did|please|hi|hello|hey)";
/** "Hello Kitty sales" has no greeting: one is followed by punctuation, or by the start of a question. */
const OPENING = new RegExp(
  `^(?:(?:${GREETING}|${THANKS}|${EMOJI})(?: ?[,!.:]+ | [-–—] | ?(?=${EMOJI})| (?=${OPENER}\\b))|(?:please|[👋🙏]|:wave:) )`,
  "iu",
);
const CLOSING = new RegExp(`(?:[ ,]+${THANKS}|[ ,]*${EMOJI})$`, "iu");
/** After one of these, "thanks" or an emoji is what the question is about. */
const NAMES_A_WORD =
  /\b(?:says?|said|saying|contain(?:s|ed|ing)?|includ(?:es?|ed|ing)|mention(?:s|ed|ing)?|with(?:out)?|words?|emoji|reaction|named|called|tagged|titled|for|of|by|to|in|a|an|the|and|or|ha(?:s|ve)|got|use[sd]?)$/i;
const GRATITUDE = "(?:many )?thanks?(?: you)?(?: a lot| so much| very much| again)?|thx|ty|cheers";
const PRAISE = "ok|okay|got it|great|perfect|nice|cool|awesome|excellent|good to know|mango";
const PLEASANTRY = new RegExp(`^(?:(?:${GRATITUDE}|${PRAISE})(?: |$))*$`);
const COURTESIES = 6;
const LONGEST_CLOSING = 60;

/** A question without its bold, contractions, greetings and end punctuation. Its case is kept. */
export function plainWording(question: string): string {
  let text = question.normalize("NFC").replaceAll(/\s+/g, " ").replaceAll("’", "'").replaceAll(BOLD, "$2");
  for (const [short, long] of CONTRACTIONS) text = text.replaceAll(short, long);
  text = text.trim();
  for (let round = 0; round < COURTESIES; round++) {
    text = withoutClosing(withoutEndMarks(text.replace(OPENING, ""))) || text;
  }
  return withoutEndMarks(text);
}

/** Ignores case, spacing and courtesies, so that two wordings of a question share a key. */
export function questionKey(question: string): string {
  return plainWording(question).toLowerCase();
}

/** Whether lower-case words with no punctuation only thank or praise. */
export function isPleasantry(words: string): boolean {
  return PLEASANTRY.test(words);
}

export function withoutEndMarks(text: string): string {
  return text.replace(/^[ ¿¡]+/, "").replace(/(?<![ ?!.。？！؟…])[ ?!.。？！؟…]+$/, "");
}

function withoutClosing(text: string): string {
  const [closing] = CLOSING.exec(text.slice(-LONGEST_CLOSING)) ?? [];
  if (!closing) return text;
  const rest = text.slice(0, -closing.length);
  return !closing.startsWith(",") && NAMES_A_WORD.test(rest.slice(-LONGEST_CLOSING)) ? text : rest;
}
