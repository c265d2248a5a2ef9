function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

function groups(text: string): string[][] {
  return text
    .trim()
    .split(/\s*[\n;]\s*/)
    .map((group) => group.split(", "));
}

/** Words that say nothing about what is asked. */
export const FILLERS = new Set(
  words(`
  a about across all along also am among an and any anyone are as associated at be been being belong belonging belongs
  but by called can compute calculate corresponding could d did do does done exist fetch find for from get give
  given got had has have having he her here him his how i if in into involved is it its just know let like listed ll
  look m made me much my need of on ones our ours please provide re recorded respective retrieve s see
  select she should so some such tell thanks than that the their them then there these they this those to us ve
  want was we well were what whats which who whom whose will with would you your
  das dem den der des ein eine es gibt haben im ist mit sind und von welche wie wir
  au aux avons ce combien dans de du en est et l la le les nous ont par quel quelle quelles quels qui sont un une y
  cual cuales cuantas cuantos del el hay las los para por que tenemos una
  che da della di gli il os quais qual quante quanti quantas quantos sono um uma
  的 了 是 有 吗 呢 请 我们 哪些 哪个 什么 显示 列出 所有 告诉我 教え 表示 何`),
);

/** Fillers in "return the total", but not in "return rate". */
export const COMMANDS = new Set(words("display list make report return show"));

/** Words that turn up in questions on any subject. */
export const COMMONPLACE = words(`
  id name type value amount date time hour day week month quarter year today yesterday ago first last past next new now
  今天 昨天 本周 上周 本月 上个 个月 今年 去年 今日 昨日 今週 先週 今月 先月`);

/**
 * Ways to ask for one operation, whatever the subject. The first of each group stands for the rest.
 * They tell questions on one subject apart, and never make two questions related.
 */
export const OPERATIONS = groups(`
  count, how many, number of, numbers of, total number of, counts, total count, how often, num, 多少, 数量, 几个, 何件, 何人, 件数
  sum, total, totals, combined, altogether, overall, 总共, 合計
  average, avg, mean, averages, 平均
  most, maximum, max, highest, largest, greatest, biggest, top, best, maximal, 最多, 最高, 最大
  least, minimum, min, lowest, smallest, fewest, bottom, worst, minimal, 最少, 最低, 最小
  more, greater, higher, larger, bigger, above, over, exceed, exceeds, exceeding, at least, or more, no less than
  less, fewer, lower, smaller, below, under, at most, or less, or fewer, no more than
  distinct, different, unique, various
  each, per, every, grouped by, group by, broken down by, breakdown, 每个
  sorted, sort, ordered by, in order, in order of, the order of, ranked, rank by, arranged
  ascending, ascending order, ascending order of, increasing, increasing order, low to high, lowest to highest, asc
  descending, descending order, descending order of, decreasing, decreasing order, high to low, highest to lowest, desc, reverse, reversed
  alphabetical, alphabetically, alphabetical order, alphabetic
  not, no, never, without, none, neither, nor, except, excluding, non, cannot
  common, frequent, frequently, often, popular, commonly
  contain, contains, containing, include, includes, including
  between; both; or, either; before, prior to, earlier than; after, later than, since; only; same
  where; when; why
  info, information, details, detail, data, everything`);

/** Other spellings of the same thing. */
export const SPELLINGS = groups(`
  0, zero; 1, one, once, single; 2, two, twice; 3, three; 4, four; 5, five; 6, six; 7, seven; 8, eight; 9, nine; 10, ten
  12, twelve; 20, twenty; 30, thirty; 50, fifty; 100, hundred
  id, ids, identifier, identifiers; person, people; child, children; man, men; woman, women
  day, daily; week, weekly; month, monthly; quarter, quarterly; year, yearly, annual, annually; hour, hourly
  percent, percentage, pct; quantity, qty; department, dept; address, addr; email, e mail; signup, sign up, signed up, sign ups
  login, log in, logged in; cancel, cancelled, canceled, cancellation; color, colour; organization, organisation, org`);

/** Words that often, but not always, mean the same in any company's questions. A trade's own terms belong in notes. */
export const NEAR_SYNONYMS = groups(`
  customer, client, buyer, shopper; user, member, account; employee, staff, worker, personnel
  product, item, goods, merchandise; order, purchase; buy, bought, purchase; sell, sold, sale
  revenue, sales, income, earnings, turnover; salary, wage, pay; pay, paid, payment; spend, spent
  price, cost, expensive, cheap, cheapest, fee, charge; amount, quantity; invoice, bill; refund, reimbursement
  company, firm, business, organization; supplier, vendor; shop, store; region, area; location, place, address
  type, kind, category; name, title; status, state; description, describe; rating, score; review, feedback, comment
  date, day, time; length, duration; latest, recent, newest, last; earliest, first; last, past, previous
  start, begin; end, finish, complete; signup, register, registration, join; cancel, churn; fail, failure, error
  ship, shipment, deliver, delivery; stock, inventory; ticket, issue; percent, share, proportion, rate
  subscription, plan`);
