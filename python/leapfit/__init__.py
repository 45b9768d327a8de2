"""R's linear-model workflow and exact best-subset search, on a C++ core."""
