name: Weather feed
description: The forecast file that the demand model reads
checks:
  - name: hours are written as we parse them
    expectation_type: expect_column_values_to_match_strftime_format
    config: {column: hour, strftime_format: "%Y-%m-%dT%H:00"}

  - name: temperature is plausible
    expectation_type: expect_column_values_to_be_between
    config: {column: celsius, min_value: -45, max_value: 45, mostly: 0.999}

  - name: the supplier has not changed the columns
    kind: schema_drift
    expectation_type: monitor:schema_drift
