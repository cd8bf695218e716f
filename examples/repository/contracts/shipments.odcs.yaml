# An Open Data Contract Standard file. It is stored as the contract `odcs/shipments`, and each entry of
# `schema` becomes a suite: `shipments/parcels` and `shipments/scans`.
apiVersion: v3.2.0
kind: DataContract
id: shipments
name: Shipments
version: 1.3.0
status: active
domain: logistics
tags: [delivery]
description:
  purpose: Where each parcel is, and where it has been.
team:
  name: Logistics
support:
  - {channel: Logistics desk, tool: email, url: "mailto:logistics@example.com"}

schema:
  - name: parcels
    physicalName: dim_parcel
    description: One row for each parcel that was handed to a carrier.
    properties:
      - name: tracking_code
        logicalType: string
        primaryKey: true
        logicalTypeOptions: {pattern: '^[A-Z]{2}[0-9]{9}$'}
      - name: carrier
        logicalType: string
        required: true
        enum: [{value: post}, {value: courier}, {value: freight}]
      - name: weight
        physicalName: weight_kg
        logicalType: number
        logicalTypeOptions: {exclusiveMinimum: 0, maximum: 1000}
      - name: postcode
        logicalType: string
        classification: confidential
        tags: [PII]
        logicalTypeOptions: {minLength: 4, maxLength: 10}
        quality:
          - {metric: nullValues, mustBeLessThan: 2, unit: percent}
    quality:
      - {metric: rowCount, mustBeGreaterThan: 0}

  - name: scans
    description: One row for each time that a parcel was scanned.
    properties:
      - {name: tracking_code, logicalType: string, primaryKey: true, primaryKeyPosition: 1}
      - {name: scanned_at, logicalType: timestamp, primaryKey: true, primaryKeyPosition: 2}
      - {name: depot, logicalType: string, classification: internal}
