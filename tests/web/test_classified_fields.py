"""An ODCS property's classification is found as a tag is."""

import csv

from tests.support import odcs
from tests.support.pages import opened


def test_a_property_that_is_only_classified_is_listed_with_its_type_and_description(api):
    iban = {"name": "iban", "logicalType": "string", "classification": "PII", "description": "The payer's"}
    phone = {"name": "phone", "logicalType": "string", "tags": ["PII"]}
    secret = {"name": "margin", "logicalType": "number", "classification": "restricted"}
    text = odcs.text_of(odcs.contract(iban, phone, secret))
    assert api.gitops.sync({"contracts/orders.odcs.yaml": text}).problems == []

    page = opened(api.viewer, "/fields?tag=pii")
    assert "2 fields in 1 contract" in page.text() and "classified PII" in page.text("fields")
    rows = csv.DictReader(api.viewer.get(page.link("Download as CSV")).text.splitlines())
    columns = "field", "tags", "field_classification", "contract_classification", "type", "description"
    assert [[row[name] for name in columns] for row in rows] == [
        ["orders.iban", "", "PII", "RESTRICTED", "string", "The payer's"],
        ["orders.phone", "PII", "", "RESTRICTED", "string", ""],
    ]
