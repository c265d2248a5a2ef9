export const MAX_TITLE = 200;

export function collapsed(text: string): string {
  return text.replaceAll(/\s+/g, " ").trim();
}

export function oneLine(text: string, maxLength: number): string {
  return collapsed(text).slice(0, maxLength).toWellFormed();
}
