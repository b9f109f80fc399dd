"""Generates awkward but valid configurations, refactors them, and has the real engine judge the result."""
