name: Parcels
description: The day's parcels, before they are billed
checks:
  - name: every parcel has its own id
    expectation_type: expect_column_values_to_be_unique
    config: {column: parcel_id}

  - name: weight is plausible
    expectation_type: expect_column_values_to_be_between
    config: {column: weight_kg, min_value: 0.01, max_value: 35}
    warn_threshold: 5       # percent of rows
    fail_threshold: 20
    critical_threshold: 50

  - name: country is served
    expectation_type: expect_column_values_to_be_in_set
    config: {column: country, value_set: [NO, SE, DK]}
    fail_threshold: 1
