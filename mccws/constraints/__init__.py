"""Boundary constraints: default rules, patterns and user dictionaries.

All write to the array of `mccws.text.boundaries`. `mccws.runtime` applies it to the lattice before decoding.
"""
