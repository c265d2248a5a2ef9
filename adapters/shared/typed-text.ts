/** A message without its mentions of Mango, and with the straight quotes that its author typed. */
export function typedText(text: string, isMango: (token: string) => boolean): string {
  return text
    .replaceAll(/(<@[^<>]+>)([:,]?) ?/g, (whole, token: string, punctuation: string, offset: number) => {
      if (!isMango(token)) return whole;
      return offset === 0 || punctuation === "" ? "" : `${punctuation} `;
    })
    .replaceAll(/[“”]/g, '"')
    .replaceAll(/[‘’]/g, "'")
    .trim();
}
