"""The models that users hold, and the functions that return them. They draw on every other layer."""
