# yaml-language-server: $schema=../mango.schema.json
# The sample shop's definitions. `mango init` drafts a file like this for your own database.

scorecard: [revenue, orders, average_order_value, signups, payment_failure_rate, stock]

collections:
  orders:
    description: One for each order placed in the shop.
    defaults:
      not_cancelled:
        description: without cancelled orders
        filter: { status: { $ne: cancelled } }
    segments:
      large: { description: orders of $200 or more, filter: { total: { $gte: 200 } } }
    fields:
      customerId: { references: customers, as: customer }
      items.productId: { references: products, as: product }
      items.unitPrice: { format: USD }
      number: { format: id }
      total: { description: What the customer pays for the goods and the shipping, format: USD }
      region:
        description: The part of the world that it is shipped to
        expression:
          $switch:
            branches:
              - { case: { $in: [$shipping.country, [United States, Canada, Brazil]] }, then: Americas }
              - { case: { $in: [$shipping.country, [United Kingdom, Germany, France]] }, then: Europe }
            default: Asia-Pacific
      goods:
        description: The total without shipping
        expression: { $subtract: [$total, $shipping.fee] }
        format: USD
  customers:
    description: One for each person who has signed up, whether or not they have ordered.
    label: name
    fields:
      source: { description: How they first came to the shop }
  payments:
    description: One for each attempt to pay. An order may have several.
    fields:
      orderId: { references: orders, as: order }
      amount: { format: USD }
  products:
    label: name
    fields:
      price: { format: USD }
  reviews:
    fields:
      productId: { references: products, as: product }
      customerId: { references: customers, as: customer }
  targets:
    description: The revenue that is planned for each region and month.
    fields:
      month: { stored: utc_day }
      region: { sameAs: { collection: orders, field: region } }
      amount: { format: USD }
  # docs/cookbook.md builds margin, churn and more on the last three.
  subscriptions:
    description: One for each 90-day term of a coffee subscription. The fees are not part of any order.
    fields:
      customerId: { references: customers, as: customer }
      monthlyFee: { format: USD }
  expenses:
    description: What the shop pays its suppliers each day, each in their own currency.
  rates:
    description: The dollars that one unit of a currency buys, from the start of each month.

metrics:
  revenue:
    description: Order totals with shipping, by the date of the order.
    synonyms: [sales]
    collection: orders
    value: { $sum: $total }
    time: placedAt
    format: USD
    dimensions: [region, channel, shipping.country, customer.source]
    target: { metric: planned_revenue, per: month }
  orders:
    description: Orders placed.
    collection: orders
    value: { $sum: 1 }
    time: placedAt
    dimensions: [region, channel, shipping.country, customer.source]
  average_order_value:
    description: Revenue for each order.
    synonyms: [AOV]
    ratio: [revenue, orders]
    format: USD
  buyers:
    description: Customers who placed at least one order.
    collection: orders
    distinct: customerId
    time: placedAt
    dimensions: [region, channel, shipping.country, customer.source]
  units_sold:
    description: Items ordered, by the date of the order.
    synonyms: [items sold]
    collection: orders
    unwind: items
    value: { $sum: $items.quantity }
    time: placedAt
    dimensions: [product.category, product.name]
  signups:
    description: New customers.
    synonyms: [new customers]
    collection: customers
    value: { $sum: 1 }
    time: signedUpAt
    dimensions: [source, address.country]
  customers:
    description: People who have signed up, whether or not they have ordered.
    collection: customers
    value: { $sum: 1 }
    active: [signedUpAt]
    dimensions: [source, address.country]
  payment_failure_rate:
    description: The share of attempts to pay that failed.
    collection: payments
    value: { $avg: { $cond: [{ $eq: [$status, failed] }, 1, 0] } }
    time: createdAt
    format: percent
    dimensions: [method]
  stock:
    description: Items in the warehouse.
    collection: products
    value: { $sum: $inStock }
    dimensions: [category]
  planned_revenue:
    collection: targets
    value: { $sum: $amount }
    time: month
    dimensions: [region]
  reviews:
    description: Reviews written.
    collection: reviews
    value: { $sum: 1 }
    time: createdAt
    dimensions: [rating]
  onboarding:
    description: New customers who order, and then review, within three weeks.
    synonyms: [funnel]
    funnel: { of: customers, steps: [signups, orders, reviews], within: 21 days }
  retention:
    description: The share of each month's new customers who order in a later month.
    synonyms: [cohorts]
    retention: { of: customers, cohort: signups, activity: orders }
