"""Tests with the real Python and Java clients, and the set-up that they share with bench."""
