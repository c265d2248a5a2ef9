/** A table that a person attached to a question or pasted into it. */
export interface AttachedList {
  name: string;
  columns: string[];
  rows: string[][];
  /** For a workbook: the sheets that hold anything. The first is the one that was read. */
  sheets?: string[];
}
