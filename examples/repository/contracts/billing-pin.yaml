kind: ConsumerPin
consumer: billing
contract: order-platform
major: 1
projections: [OrdersByCustomer]
examples:
  OrdersByCustomer:
    - {customerId: 7d3c2a90-41e6-4b0f-8a55-c19e6d2f3b84, since: 2026-01-01}
