"""Choosing among the terms of a formula."""
