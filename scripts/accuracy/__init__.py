"""Scripts that measure F1: results/accuracy.md, adaptation.md and tagging.md."""
