"""The bytecode reader."""

from dy2st.read.bytecode.translate import read_bytecode

__all__ = ["read_bytecode"]
