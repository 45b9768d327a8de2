"""The array layer: NumPy in, NumPy out."""
