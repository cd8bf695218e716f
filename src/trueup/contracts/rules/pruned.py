"""A pruned version keeps the rules that wrote its messages, and gains the protection that came after it."""

from msgspec import structs

from trueup.contracts.model import Contract
from trueup.contracts.rules.model import merged


def with_later_protection(pruned: Contract, newest: Contract) -> Contract:
    """With the tags and the READ masks of `newest`, the contract as it stands now."""
    if not newest.field_tags(newest.latest):
        return pruned
    masks = tuple(
        rule
        for rule in newest.ruleset.domain_rules
        if rule.kind == "TRANSFORM" and rule.mode == "READ" and rule.type != "ENCRYPT" and not rule.disabled
    )
    # Reading runs the rules last first, so these meet the record once it is decrypted.
    ruleset = structs.replace(pruned.ruleset, domain_rules=merged(masks, pruned.ruleset.domain_rules, masks))
    tags = {
        path: sorted({*pruned.tags.get(path, ()), *newest.tags.get(path, ())})
        for path in pruned.tags | newest.tags
    }
    return structs.replace(pruned, tags=tags, ruleset=ruleset)
