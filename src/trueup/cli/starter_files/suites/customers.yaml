name: Customers
description: What the customers table must hold after each load
checks:
  - name: every customer has an id
    expectation_type: expect_column_values_to_not_be_null
    config: {column: customer_id}

  - name: ids do not repeat
    expectation_type: expect_column_values_to_be_unique
    config: {column: customer_id}

  - name: loaded within a day
    kind: freshness
    expectation_type: monitor:freshness
    config: {column: loaded_at}
    warn_threshold: 26 # hours
    fail_threshold: 50
