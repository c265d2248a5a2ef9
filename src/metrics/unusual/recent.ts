/** The last few numbers of a stream, kept in order of size. */
export class Recent {
  readonly #arrived: number[] = [];
  readonly #sorted: Float64Array;

  constructor(capacity: number) {
    this.#sorted = new Float64Array(capacity);
  }

  get count(): number {
    return Math.min(this.#arrived.length, this.#sorted.length);
  }

  add(number: number): void {
    const sorted = this.#sorted;
    let { count } = this;
    const oldest = this.#arrived.at(-sorted.length);
    if (oldest !== undefined) {
      const at = this.#placeOf(oldest, count);
      sorted.copyWithin(at, at + 1, count--);
    }
    const at = this.#placeOf(number, count);
    sorted.copyWithin(at + 1, at, count)[at] = number;
    this.#arrived.push(number);
  }

  /** 0 while there are none. */
  quantile(share: number): number {
    return quantileOf(this.#sorted, share, this.count);
  }

  shareBelow(number: number): number {
    return this.#placeOf(number, this.count) / (this.count || 1);
  }

  #placeOf(number: number, count: number): number {
    let [low, high] = [0, count];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#sorted[middle] ?? 0) < number) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function quantileOf(sorted: ArrayLike<number>, share: number, count = sorted.length): number {
  const place = share * (count - 1);
  const below = sorted[Math.floor(place)] ?? 0;
  return below + ((sorted[Math.ceil(place)] ?? 0) - below) * (place % 1);
}
