import { MangoError } from "../../src/base/errors.js";

export const DOWNLOAD_TIMEOUT_MS = 30_000;

/** Stops reading as soon as the body passes `maxBytes`. */
export async function bodyWithin(response: Response, name: string, maxBytes: number): Promise<Buffer> {
  if (!response.ok) throw new MangoError(`I could not download ${name} (HTTP ${response.status}).`);
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      throw new MangoError(
        `${name} is too large: I read lists of up to ${Math.round(maxBytes / 2 ** 20)} MB.`,
      );
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
