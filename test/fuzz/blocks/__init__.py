"""Random products, all-pairs loops and transpositions."""
