"""The runner of the end-to-end cases."""
