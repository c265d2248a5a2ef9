export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

/** Groups calls so that adjacent safe ones share a batch and an unsafe one is alone. */
export function inBatches(calls: ToolCall[], isParallelSafe: (name: string) => boolean): ToolCall[][] {
  const batches: ToolCall[][] = [];
  let open: ToolCall[] | undefined;
  for (const call of calls) {
    if (!isParallelSafe(call.name)) {
      batches.push([call]);
      open = undefined;
    } else if (open) {
      open.push(call);
    } else {
      open = [call];
      batches.push(open);
    }
  }
  return batches;
}
