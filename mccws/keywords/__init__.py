"""Keyword extraction by TF-IDF and by TextRank, and the packaged models' word statistics."""
