"""The tests of skep on a real metastore. `scripts/test_metastore.py` runs them."""
