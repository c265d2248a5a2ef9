import { unixScale } from "../../time/stored.js";
import { isNumeric } from "../language/values.js";
import { soleStored } from "./origin.js";
import { meaningOf, type Shape } from "./shape.js";

export interface UnixUnit {
  name: string;
  /** The milliseconds in one. */
  scale: number;
}

const SECONDS = { name: "seconds", scale: 1000 };
const MILLISECONDS = { name: "milliseconds", scale: 1 };
/** From 1989 to 2100, in milliseconds. */
const [EARLIEST, LATEST] = [6e11, 4.1e12];

/** The unit in which every one of the numbers is a plausible instant. */
export function unixUnitOf(...numbers: number[]): UnixUnit | undefined {
  return [SECONDS, MILLISECONDS].find(({ scale }) =>
    numbers.every((number) => number * scale >= EARLIEST && number * scale <= LATEST),
  );
}

/** The unit that a field has if it holds Unix time: by its definition, or else by the size of its numbers. */
export function unixGuessOf(shape: Shape): UnixUnit | undefined {
  const stored = meaningOf(shape)?.definition.stored;
  if (stored) return [SECONDS, MILLISECONDS].find(({ scale }) => scale === unixScale(stored));
  const { numbers, types = [] } = soleStored(shape)?.field ?? {};
  return numbers && types.some(isNumeric) && !types.includes("Date")
    ? unixUnitOf(numbers.least, numbers.greatest)
    : undefined;
}
