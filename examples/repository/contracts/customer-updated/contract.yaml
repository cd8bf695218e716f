kind: Contract
groupId: crm
artifactId: customer-updated
artifactType: JSON
description: A customer changed their details
subjects: [customers-value]
metadata:
  status: STABLE
  stage: STAGE
  ownerTeam: Accounts
  classification: RESTRICTED
ruleset:
  domainRules:
    - name: encrypt-personal-data
      kind: TRANSFORM
      type: ENCRYPT
      mode: WRITEREAD
      tags: [PII]
      params: {encrypt.kek.name: customers}
versions:
  - version: "1"
    content: v1.schema.json
