name: Stations
description: Docking stations, as the operations team keeps them
checks:
  - name: station code is well formed
    expectation_type: expect_column_values_to_match_regex
    config: {column: code, regex: '^[A-Z]{2}-\d{3}$'}

  - name: country is one that we serve
    expectation_type: expect_column_values_to_be_in_set
    config:
      column: country
      value_set: [DK, NO, SE] # NO is Norway here, not false

  - name: a station has between 4 and 80 docks
    expectation_type: expect_column_values_to_be_between
    config: {column: docks, min_value: 4, max_value: 80}

  - name: the network has its usual size
    kind: volume
    expectation_type: monitor:volume
    config: {min_rows: 8, max_rows: 40}
