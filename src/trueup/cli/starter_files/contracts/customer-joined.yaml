kind: Contract
groupId: customers
artifactId: customer-joined
artifactType: AVRO
description: Somebody opened an account
metadata:
  status: DRAFT # a DRAFT's schema may still change; a STABLE one's needs a new version
  ownerTeam: Accounts
  classification: CONFIDENTIAL
versions:
  - version: "1.0.0"
    content: customer-joined-v1.avsc
