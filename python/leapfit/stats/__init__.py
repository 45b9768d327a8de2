"""Tests and descriptions of plain samples, which need no model."""
