import { Random } from "../../src/sample/random.js";

const HOUR_MS = 3_600_000;
const MONDAY = Date.UTC(2025, 0, 6);

/**
 * A generated shop's orders and revenue by the day or the hour, with growth, quiet weekends and quiet nights.
 * `kept(day)` is the share of its trade that is left on a day, such as 0.6 when a region is lost.
 */
export function shopSeries({
  seed = 1,
  days = 200,
  ordersADay = 200,
  growth = 0.003,
  grain = "day",
  kept = (_day) => 1,
} = {}) {
  const random = new Random(seed * 7919 + 104_729);
  const normal = () =>
    Math.sqrt(-2 * Math.log(random.fraction())) * Math.cos(2 * Math.PI * random.fraction());
  const poisson = (mean) => {
    if (mean > 50) return Math.round(mean + Math.sqrt(mean) * normal());
    let count = 0;
    for (let time = -Math.log(random.fraction()); time < mean; time -= Math.log(random.fraction())) count++;
    return count;
  };
  const takings = (count) => {
    if (count > 50) return 55 * count + 40 * Math.sqrt(count) * normal();
    return Array.from({ length: count }, () => 45 * Math.exp(0.65 * normal())).reduce(
      (sum, each) => sum + each,
      0,
    );
  };
  const series = { orders: [], revenue: [] };
  for (let day = 0; day < days; day++) {
    const mean =
      ordersADay * (1 + growth) ** day * (day % 7 < 5 ? 1 : 0.35) * Math.exp(0.04 * normal()) * kept(day);
    for (let hour = 0; hour < (grain === "hour" ? 24 : 1); hour++) {
      const count = poisson(
        grain === "hour" ? (mean * (1 - 0.9 * Math.cos((hour * Math.PI) / 12))) / 24 : mean,
      );
      const period = new Date(MONDAY + (day * 24 + hour) * HOUR_MS)
        .toISOString()
        .slice(0, grain === "hour" ? 16 : 10);
      series.orders.push({ period, value: count });
      series.revenue.push({ period, value: Math.round(takings(count) * 100) / 100 });
    }
  }
  return series;
}
