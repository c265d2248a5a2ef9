# A subscription marketplace, with every kind of metric.
calendar: { yearStarts: 2, weekStarts: monday }
rules:
  - A "customer" or "logo" is an organization with a subscription in force. "Seller" and "account" mean organization.
  - All money is reported in USD.
scorecard: [revenue, MRR, logo_churn, signups, signup_to_paid]

collections:
  organizations:
    description: One for each seller that signed up.
    label: name
    synonyms: [customer, account, seller, logo]
    defaults:
      real:
        { description: without test or deleted accounts, filter: { deletedAt: null, isTest: { $ne: true } } }
    segments:
      vip: { description: tagged VIP, filter: { tags: vip } }
    fields:
      owner: { references: staff, as: rep }
      region: { synonyms: [territory] }
      firstPaidAt: { rollup: { from: invoices, filter: { status: paid }, value: { $min: $issuedAt } } }
      firstSubscribedAt: { rollup: { from: subscriptions, value: { $min: $startedAt } } }
      daysToPay: { expression: { $dateDiff: { startDate: $createdAt, endDate: $firstPaidAt, unit: day } } }
  staff: { label: name }
  subscriptions:
    description: planHistory has one item for each price in force. Amounts are in minor units of the currency.
    fields:
      org: { references: organizations, as: account, inherit: true }
      budgetRate:
        description: USD for one minor unit, at fixed budget rates
        expression: &budgetRate
          $switch:
            branches:
              - { case: { $eq: [$currency, EUR] }, then: 0.0108 }
              - { case: { $eq: [$currency, GBP] }, then: 0.0127 }
              - { case: { $eq: [$currency, JPY] }, then: 0.0067 }
            default: 0.01
  invoices:
    description: Subscription invoices. Amounts are in minor units of the currency.
    fields:
      org: { references: organizations, as: account, inherit: true }
      currency:
        {
          as: rate,
          references: { collection: fxrates, field: currency, asOf: { at: issuedAt, from: month } },
        }
      number: { format: id }
      budgetRate: { expression: *budgetRate }
      minorUnits: { expression: { $cond: [{ $eq: [$currency, JPY] }, 1, 100] } }
  fxrates: { description: USD for one major unit in each month., fields: { month: { stored: utc_day } } }
  orders:
    description: Marketplace orders, in USD.
    defaults:
      not_cancelled: { description: without cancelled orders, filter: { status: { $ne: cancelled } } }
    fields:
      seller: { references: organizations, as: account, inherit: true }
  events:
    fields:
      orgId: { references: organizations, as: account, inherit: true }
      ts: { stored: unix_ms }
  tickets:
    fields:
      org: { references: organizations, as: account, inherit: true }
      assignee: { references: staff, as: agent }
      priority: { values: { 1: urgent, 2: normal, 3: low } }
      firstResponseMinutes:
        expression:
          $dateDiff:
            startDate: $createdAt
            unit: minute
            endDate:
              {
                $min:
                  {
                    $map:
                      {
                        input: { $filter: { input: $messages, cond: { $eq: [$$this.author, agent] } } },
                        in: $$this.at,
                      },
                  },
              }
  deals:
    fields:
      org: { references: organizations, as: account, inherit: true }
      owner: { references: staff, as: rep }
      amountUsd: { format: USD }
  costs: { fields: { month: { stored: utc_day }, amountUsd: { format: USD } } }
  targets:
    fields:
      month: { stored: utc_day }
      revenueUsd: { format: USD }
      region: { sameAs: { collection: organizations, field: region } }

metrics:
  revenue:
    description: Paid subscription invoices at budget exchange rates.
    synonyms: [sales, rev]
    collection: invoices
    filter: { status: paid }
    value: { $sum: { $multiply: [$amount, $budgetRate] } }
    time: issuedAt
    format: USD
    dimensions: [account.region, account.address.country, currency, account.source]
    target: { metric: revenue_target, per: month }
  revenue_at_actual_rates:
    description: Paid subscription invoices at each month's exchange rate.
    synonyms: [revenue at actual FX rates]
    collection: invoices
    filter: { status: paid }
    value: { $sum: { $divide: [{ $multiply: [$amount, $rate.usd] }, $minorUnits] } }
    time: issuedAt
    format: USD
    dimensions: [account.region, currency]
  revenue_target: { collection: targets, value: { $sum: $revenueUsd }, time: month, dimensions: [region] }
  revenue_YTD: { metric: revenue, window: year }
  refunds:
    {
      collection: invoices,
      value: { $sum: { $multiply: [$amountRefunded, $budgetRate] } },
      time: issuedAt,
      format: USD,
      dimensions: [account.region],
    }
  COGS: { collection: costs, value: { $sum: $amountUsd }, time: month, dimensions: [category] }
  gross_margin: { formula: (revenue - COGS) / revenue, format: percent }

  MRR:
    description: Monthly recurring revenue at budget exchange rates.
    collection: subscriptions
    unwind: planHistory
    value: { $sum: { $multiply: [$planHistory.amount, $budgetRate] } }
    active: [planHistory.from, planHistory.to]
    format: USD
    dimensions: [planHistory.plan, account.region]
  ARR: { formula: MRR * 12, format: USD }
  MRR_change: { synonyms: [net new MRR], movements: { of: organizations, metric: MRR } }
  customers:
    {
      synonyms: [logos, paying customers],
      collection: subscriptions,
      distinct: org,
      active: [startedAt, canceledAt],
      dimensions: [account.region],
    }
  new_customers:
    {
      synonyms: [new logos],
      collection: organizations,
      value: { $sum: 1 },
      time: firstSubscribedAt,
      dimensions: [source, region],
    }
  opening_customers: { metric: customers, at: start }
  churned_customers:
    { collection: subscriptions, distinct: org, time: canceledAt, dimensions: [cancelReason, account.region] }
  logo_churn:
    { synonyms: [churn, churn rate], formula: churned_customers / opening_customers, format: percent }
  ARPA: { ratio: [MRR, customers], format: USD }

  signups: { collection: organizations, value: { $sum: 1 }, time: createdAt, dimensions: [source, region] }
  listings: { collection: events, filter: { name: listing_created }, value: { $sum: 1 }, time: ts }
  logins: { collection: events, filter: { name: login }, value: { $sum: 1 }, time: ts }
  signup_to_paid:
    {
      synonyms: [conversion],
      funnel: { of: organizations, steps: [signups, listings, revenue], within: 45 days },
    }
  stickiness: { retention: { of: organizations, cohort: signups, activity: logins } }
  time_to_first_payment:
    { collection: organizations, percentile: { of: daysToPay, p: 50 }, time: createdAt, format: days }
  active_users:
    {
      synonyms: [actives],
      collection: events,
      distinct: userId,
      time: ts,
      dimensions: [props.platform, account.region],
    }
  DAU: { metric: active_users, window: 1 day }
  WAU: { metric: active_users, window: 7 days }
  MAU: { metric: active_users, window: 28 days }
  DAU_over_MAU: { synonyms: [DAU/MAU], formula: DAU / MAU, format: percent }

  GMV:
    {
      collection: orders,
      value: { $sum: { $divide: [$totalCents, 100] } },
      time: createdAt,
      format: USD,
      dimensions: [category, account.region],
    }
  fees:
    {
      collection: orders,
      value: { $sum: { $divide: [$feeCents, 100] } },
      time: createdAt,
      format: USD,
      dimensions: [category],
    }
  take_rate: { ratio: [fees, GMV], format: percent }

  tickets: { collection: tickets, value: { $sum: 1 }, time: createdAt, dimensions: [priority, subject] }
  open_tickets: { collection: tickets, filter: { status: open }, value: { $sum: 1 }, dimensions: [priority] }
  first_response_time:
    {
      synonyms: [FRT],
      collection: tickets,
      percentile: { of: firstResponseMinutes, p: 50 },
      time: createdAt,
      format: minutes,
      dimensions: [priority],
    }
  p90_first_response_time:
    {
      collection: tickets,
      percentile: { of: firstResponseMinutes, p: 90 },
      time: createdAt,
      format: minutes,
      dimensions: [priority],
    }
  CSAT: { collection: tickets, value: { $avg: $csat }, time: createdAt }

  bookings:
    {
      collection: deals,
      filter: { stage: won },
      value: { $sum: $amountUsd },
      time: closedAt,
      dimensions: [account.region],
    }
  pipeline:
    {
      collection: deals,
      filter: { stage: { $in: [demo, proposal] } },
      value: { $sum: $amountUsd },
      dimensions: [stage],
    }
  win_rate:
    {
      collection: deals,
      filter: { stage: { $in: [won, lost] } },
      value: { $avg: { $cond: [{ $eq: [$stage, won] }, 1, 0] } },
      time: closedAt,
      format: percent,
    }
