"""ATen's operators for libraries with NumPy's interface: NumPy itself, and CuPy."""
