/** A table that a person attached to a question or pasted into it. */
export interface AttachedList {
  name: string;
  columns: string[];
  rows: string[][];
}
