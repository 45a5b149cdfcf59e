"""The backward sweep of one span of a program.

Analyses: `structure`, `memory` and `activity`. Added to the forward code: `tape` and `shadows`.
The backward code: `sweep` follows control flow in reverse, `steps` undoes each op, and
`cotangents` holds what they have summed so far. All of them write with `code` and `variables`.
"""
