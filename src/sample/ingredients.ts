import type { Weighted } from "./random.js";

type Stock = readonly [name: string, category: string, cents: number, popularity: number, quality: number];

/** A shop for coffee and tea. Quality is the rating that a product tends to get. */
export const STOCK: readonly Stock[] = [
  ["House Blend", "Coffee", 1450, 20, 4.4],
  ["Espresso Roast", "Coffee", 1590, 15, 4.5],
  ["Ethiopia Guji", "Coffee", 1990, 11, 4.9],
  ["Colombia Huila", "Coffee", 1790, 9, 4.6],
  ["Sumatra Dark", "Coffee", 1690, 5, 3.9],
  ["Evening Decaf", "Coffee", 1550, 5, 3.6],
  ["Cold Brew Pack", "Coffee", 1290, 7, 4.1],
  ["Earl Grey", "Tea", 890, 8, 4.2],
  ["Sencha", "Tea", 1250, 6, 4.5],
  ["Masala Chai", "Tea", 990, 6, 4.4],
  ["Matcha Tin", "Tea", 2600, 5, 4.7],
  ["Mango Rooibos", "Tea", 850, 4, 4.0],
  ["Pour-Over Dripper", "Brewers", 2800, 5, 4.6],
  ["French Press", "Brewers", 3900, 4, 4.2],
  ["Moka Pot", "Brewers", 3450, 3, 4.0],
  ["Gooseneck Kettle", "Brewers", 7900, 2.5, 4.7],
  ["Espresso Machine", "Brewers", 34_900, 0.5, 4.3],
  ["Hand Grinder", "Grinders", 5900, 3, 4.5],
  ["Electric Burr Grinder", "Grinders", 13_900, 1.2, 4.6],
  ["Blade Grinder", "Grinders", 2400, 2, 2.6],
  ["Paper Filters", "Accessories", 590, 12, 4.3],
  ["Stoneware Mug", "Accessories", 1600, 6, 4.6],
  ["Travel Flask", "Accessories", 2750, 4, 3.2],
  ["Brewing Scale", "Accessories", 4200, 2, 4.1],
];

/** Demand by month, from January, and by day of the week, from Sunday. */
export const MONTHLY_DEMAND = [0.95, 0.92, 1, 1, 0.98, 0.88, 0.82, 0.86, 1, 1.08, 1.35, 1.5];
export const DAILY_DEMAND = [1.1, 1.25, 1.1, 1, 0.95, 0.85, 0.75];

export const FIRST_NAMES =
  `Ada Amir Ana Ben Carla Chloé Dev Elena Emil Farah Grace Hana Hugo Ines Ivan Jonas Kai Keiko Lars
  Leila Luca Maya Mei Nadia Noah Omar Priya Rosa Sam Sofia Tomás Yara Yusuf Zoe`.split(/\s+/);

export const LAST_NAMES =
  `Adams Bauer Becker Chen Costa Dubois Evans Fischer García Haddad Ito Jensen Kaya Khan Kim Kowalski
  Larsen Martin Meyer Müller Novak Okafor Patel Reyes Rossi Sato Silva Singh Taylor Walsh`.split(/\s+/);

export const COUNTRIES: Weighted<{ country: string; cities: string[] }> = [
  [{ country: "United States", cities: ["New York", "Chicago", "Seattle", "Austin", "Denver"] }, 38],
  [{ country: "United Kingdom", cities: ["London", "Manchester", "Bristol"] }, 17],
  [{ country: "Germany", cities: ["Berlin", "München", "Hamburg"] }, 14],
  [{ country: "Canada", cities: ["Toronto", "Montréal", "Vancouver"] }, 10],
  [{ country: "France", cities: ["Paris", "Lyon"] }, 8],
  [{ country: "Australia", cities: ["Melbourne", "Sydney"] }, 6],
  [{ country: "Japan", cities: ["Tokyo", "Osaka"] }, 4],
  [{ country: "Brazil", cities: ["São Paulo", "Curitiba"] }, 3],
];

export const SOURCES: Weighted<string> = [
  ["search", 40],
  ["social", 27],
  ["referral", 21],
  ["podcast", 12],
];

export const PAYMENT_METHODS: Weighted<{ method: string; failureRate: number }> = [
  [{ method: "card", failureRate: 0.11 }, 62],
  [{ method: "paypal", failureRate: 0.05 }, 23],
  [{ method: "apple_pay", failureRate: 0.03 }, 15],
];

export const FAILURE_REASONS: Weighted<string> = [
  ["declined", 42],
  ["insufficient_funds", 30],
  ["expired_card", 17],
  ["gateway_timeout", 11],
];

/** By rating, from one star. */
export const COMMENTS = [
  ["Arrived damaged.", "Would not buy again."],
  ["Not what I hoped for.", "Too expensive for what it is."],
  ["Does the job.", "Fine, but delivery was slow."],
  ["Good value.", "Happy with it.", "Better than my last one."],
  ["Part of every morning now.", "Excellent, and it came quickly.", "Bought another as a gift."],
];
