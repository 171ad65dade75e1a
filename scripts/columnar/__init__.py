"""The checks of check_columnar.py."""
