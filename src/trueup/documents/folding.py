"""Text as a search compares it."""

import unicodedata


def folded(text: str) -> str:
    """Without letter case or accents. `suite_index` stores this, so a change needs a migration."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(each for each in decomposed if not unicodedata.combining(each)).translate(_STROKED)


# Unicode does not take these apart.
_STROKED = str.maketrans("øłđħı", "oldhi")
