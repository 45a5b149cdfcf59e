"""The verifier: it runs a function eagerly and compiled, and compares all that the calls did."""
