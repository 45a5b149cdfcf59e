"""Operators whose sizes may be known only at run time. Each works eagerly and compiled."""

from dy2st.autodiff.inlined.row_sparse import RowSparse
from dy2st.autodiff.inlined.updates import apply_adam, apply_momentum, clip_by_global_norm
from dy2st.ops.losses import bce_loss, sigmoid_cross_entropy_with_logits
from dy2st.ops.proposals import distribute_fpn_proposals
from dy2st.ops.selection import embedding, gather, index_select, one_hot
from dy2st.ops.stretching import broadcast_to, expand, expand_as, full, reduce_as, tile

__all__ = [
    "RowSparse",
    "apply_adam",
    "apply_momentum",
    "bce_loss",
    "broadcast_to",
    "clip_by_global_norm",
    "distribute_fpn_proposals",
    "embedding",
    "expand",
    "expand_as",
    "full",
    "gather",
    "index_select",
    "one_hot",
    "reduce_as",
    "sigmoid_cross_entropy_with_logits",
    "tile",
]
