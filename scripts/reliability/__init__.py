"""What differential.py and stress.py are made of. Standard library only."""
