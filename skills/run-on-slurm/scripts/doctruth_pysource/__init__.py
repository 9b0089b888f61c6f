"""Static reading of Python source: modules, classes and command-line parsers.

Nothing is imported or run. The package uses relative imports and the standard library of
Python 3.9 alone, so that a skill's script can carry it to a login node.
"""
