kind: PlatformContract
name: order-platform
schemaVersion: 1.2.0
description: Orders, as the order service offers them to other teams.
metadata: {status: STABLE, ownerTeam: Core}
records:
  - name: Order
    description: What a customer bought in one go.
    primaryKey: [id]
    fields:
      - {name: id, type: uuid, semanticType: identity.order}
      - {name: customerId, type: uuid}
      - {name: placedAt, type: timestamp}
      - {name: total, type: decimal, precision: 18, scale: 2, description: "In euros, with tax."}
      - {name: note, type: string, nullable: true}
      - {name: lines, type: "array<record<OrderLine>>"}
  - name: OrderLine
    fields:
      - {name: sku, type: string}
      - {name: quantity, type: int32}
projections:
  - name: OrdersByCustomer
    description: A customer's orders, newest first.
    source: Order
    cardinality: many
    fields: [{name: orderId, from: id}, placedAt, total]
    parameters:
      - {name: customerId, type: uuid, required: true}
      - {name: since, type: date}
  - name: OrderById
    source: Order
    cardinality: one
    parameters:
      - {name: id, type: uuid, required: true}
