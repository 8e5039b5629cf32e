"""Spark reads one scan's endpoints in parallel from two servers."""
