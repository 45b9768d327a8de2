"""Tests and tables on a fitted model."""
