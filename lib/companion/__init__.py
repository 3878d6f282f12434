"""What only the book needs: its tests of the paper's claims, and of its own. Not in the wheel."""
