"""A program as a module of plain NumPy, which people can read and which needs no dy2st."""
