"""The plain evaluator: it runs flow on real Python objects, from wherever its frames stand."""

from dy2st.evaluate.frame import Frame
from dy2st.evaluate.generator import FlowGenerator
from dy2st.evaluate.machine import Machine

__all__ = ["FlowGenerator", "Frame", "Machine"]
