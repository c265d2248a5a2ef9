export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values: number[]): number {
  return sum(values) / values.length;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1));
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * Runs each side once a round, so that a busy machine slows them alike, and gives each side's results.
 * The order turns around every round, and the warm-up rounds are dropped.
 */
export async function interleave<Side extends string, Result>(
  sides: Record<Side, (round: number) => Promise<Result>>,
  { rounds, warmUp }: { rounds: number; warmUp: number },
): Promise<Record<Side, Result[]>> {
  const names = Object.keys(sides) as Side[];
  const results = Object.fromEntries(names.map((name) => [name, [] as Result[]])) as Record<Side, Result[]>;
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const name of round % 2 ? names.toReversed() : names) {
      const result = await sides[name](round);
      if (round >= warmUp) results[name].push(result);
    }
  }
  return results;
}
