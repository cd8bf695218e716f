kind: Contract
groupId: accounts
artifactId: signup
artifactType: AVRO
description: Somebody opened an account
subjects: [signups-value]
ruleset:
  domainRules:
    - name: is-adult
      kind: CONDITION
      type: CEL
      mode: WRITE
      expr: message.age >= 18
      onFailure: DLQ
    - name: encrypt-pii
      kind: TRANSFORM
      type: ENCRYPT
      mode: WRITEREAD
      tags: [PII]
      params: {encrypt.kek.name: pii}
versions:
  - version: "1.0.0"
    content: signup-v1.avsc
  - version: "2.0.0"
    content: signup-v2.avsc
    compatibilityGroup: v2
    ruleset:
      migrationRules:
        - name: join-names
          kind: TRANSFORM
          type: JSONATA
          mode: UPGRADE
          expr: "$ ~> |$|{'displayName': given & ' ' & family}, ['given', 'family']|"
