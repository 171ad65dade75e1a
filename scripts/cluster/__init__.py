"""A Spark cluster on loopback, and what is run on it."""
