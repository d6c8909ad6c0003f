"""Scripts that build models and the data files that ship in the package."""
