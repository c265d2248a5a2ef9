import { MangoError } from "../base/errors.js";

/** The version of everything that Mango stores or exports. A change to a stored document takes a step in `upgrade`. */
export const FORMAT = 3;

export function newerFormatError(what: string, format: number): MangoError {
  return new MangoError(
    `${what} was written by a newer Mango (format ${format}; this one reads ${FORMAT}), so upgrade Mango to open it.`,
  );
}
