name: Rentals
description: One row for each bicycle rental, loaded every hour
checks:
  - name: rental id is set
    expectation_type: expect_column_values_to_not_be_null
    config: {column: rental_id}

  - name: rental id does not repeat
    expectation_type: expect_column_values_to_be_unique
    config: {column: rental_id}

  - name: plan is one that we sell
    expectation_type: expect_column_values_to_be_in_set
    config:
      column: plan
      value_set: [single, day, annual]
    warn_threshold: 0.1 # percent of rows
    fail_threshold: 1

  - name: a rental ends after it starts
    expectation_type: expect_column_pair_values_a_to_be_greater_than_b
    config: {column_A: ended_at, column_B: started_at, ignore_row_if: either_value_is_missing}

  - name: no bicycle is out twice at once
    expectation_type: unexpected_rows_expectation
    dimension: consistency
    config:
      unexpected_rows_query: |
        SELECT bicycle_id FROM {batch}
        WHERE ended_at IS NULL
        GROUP BY bicycle_id HAVING count(*) > 1

  - name: rides are of the usual length
    kind: aggregate
    expectation_type: monitor:aggregate
    config: {aggregate: mean, column: minutes, min_value: 5, warn_max: 45, max_value: 90}

  - name: matches the shop's database
    kind: comparison
    expectation_type: comparison:records
    source_connection: {name: shop-db}
    config:
      source: {schema: public, table: rentals}
      keys: [rental_id]
    fail_threshold: 0.5
