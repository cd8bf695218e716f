"""The Open Data Contract Standard, 3.0 to 3.2: what a file says, and the checks that follow from it.

One file in five in the wild breaks the standard's own schema, so everything here reads what it can and
reports the rest. Nothing is fetched.
"""
