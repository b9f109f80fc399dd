"""Pairs of commits for `check`, with the engines as the judge."""
