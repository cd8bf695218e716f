kind: Contract
groupId: shop
artifactId: order-created
artifactType: AVRO
description: A customer placed an order
subjects: [orders-value]
metadata:
  status: STABLE
  stage: PROD
  ownerTeam: Checkout
  ownerDomain: sales
  supportContact: checkout@example.com
  classification: CONFIDENTIAL
tags:
  postcode: [PII]
ruleset:
  domainRules:
    - name: total-is-positive
      kind: CONDITION
      type: CEL
      mode: WRITE
      expr: message.totalCents > 0
versions:
  - version: "1.0.0"
    content: v1.avsc
  # `buyer` replaces two fields, which no reader of 1.0.0 could follow: so a new group, and a rule to bridge it.
  - version: "2.0.0"
    content: v2.avsc
    compatibilityGroup: v2
    ruleset:
      migrationRules:
        - name: join-names
          kind: TRANSFORM
          type: JSONATA
          mode: UPGRADE
          expr: >-
            {"orderId": orderId, "buyer": givenName & " " & familyName,
             "postcode": postcode, "totalCents": totalCents}
