import random
import re
import warnings

import pytest

from trueup.suites.catalog.regexes import regex_flaw


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize(
    "pattern",
    [
        *[
            "",
            "^[A-Z]{2}\\d{6}$",
            "a|",
            "()",
            "(?i)a",
            "(?i:a)+?",
            "a{,2}",
            "{",
            "a{x}",
            "]",
            "[]a]",
            "[^]a]",
        ],
        *[
            r"\p{L}+",
            r"[\p{Lu}-]",
            "(?<n>a)",
            "(?P<n>a)(?P=n)",
            "[[:alpha:]]+",
            "[a-z&&[^b]]",
            r"\Q(\E",
            "a*+",
        ],
        *[
            "(?<=a)b(?!c)",
            "(?#(note)a",
            "(?x)a # (one\n b",
            r"[\x41-\x5a]",
            "[a-z-0]",
            "[--/]",
            r"\x{1F600}+",
        ],
    ],
)
def test_the_syntax_of_any_engine_is_well_formed(pattern):
    assert regex_flaw(pattern) is None


@pytest.mark.parametrize(
    ("pattern", "flaw"),
    [
        ("(a", "a `(` is never closed"),
        ("a)", "a `)` closes nothing (at character 2)"),
        *[(pattern, "a `[` is never closed") for pattern in ("[a", "[]", "[^]", r"[a\]")],
        *[(pattern, "not finished") for pattern in ("a\\", r"\p{L")],
        *[(pattern, "nothing to repeat") for pattern in ("*.csv", "a**", "(+a)", "a|?", "(?i)*")],
        *[(pattern, "no known kind of group") for pattern in ("(?<n", "(?P<1>a)", "(?")],
        ("[z-a]", "backwards"),
        ("a{10,9}", "minimum is above"),
    ],
)
def test_what_no_engine_could_compile_is_named(pattern, flaw):
    assert flaw in regex_flaw(pattern)


def test_whatever_python_compiles_is_well_formed():
    pieces = [*"ab1()[]{}|*+?^$.-,#: \\", "(?:", "(?P<n>", "(?=", "(?#", "{1,2}", "\\d"]
    chance, compiled = random.Random(1), 0
    for _ in range(20_000):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 7)))
        flaw = regex_flaw(pattern)
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(pattern)
        except re.error:
            continue
        compiled += 1
        assert flaw is None, pattern
    assert compiled > 2000


@pytest.mark.timeout(30)
@pytest.mark.parametrize("unit", ["(", "[", "[[:a", "[:a:", "{1", "\\p{", "(?#", "(?a", "a{1,"])
def test_a_long_pattern_takes_linear_time(unit):
    assert regex_flaw(unit * 50_000 + "[")
