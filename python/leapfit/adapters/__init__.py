"""Bridges to optional libraries. Each module imports its library, and loads on first use."""
