kind: Contract
groupId: logistics
artifactId: parcel-scanned
artifactType: PROTOBUF
description: A depot or a courier scanned a parcel
compatibility: FULL_TRANSITIVE
metadata:
  status: DRAFT # so version 1 may still be edited
  stage: DEV
  ownerTeam: Delivery
  classification: INTERNAL
versions:
  - version: "1"
    content: v1.proto
