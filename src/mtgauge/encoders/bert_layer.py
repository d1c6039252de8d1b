"""The computation of one BERT layer, for PyTorch tensors and for NumPy arrays."""

from collections.abc import Callable
from typing import Any

Operation = Callable[[Any], Any]


class BaseLayer:
    """A subclass supplies the operations. All sequences of a batch have one length, so there is no mask."""

    heads: int
    query_key_value: Operation
    attention_output: Operation
    attention_norm: Operation
    expand: Operation
    contract: Operation
    output_norm: Operation
    split_heads: Operation
    """Splits axis 1 into the query, key and value heads."""
    apply_softmax: Operation
    apply_gelu: Operation

    def forward(self, states: Any) -> Any:  # (batch, length, width)
        batch, length, width = states.shape
        tokens = states.reshape(-1, width)
        head_width = width // self.heads
        projected = self.query_key_value(tokens).reshape(batch, length, 3 * self.heads, head_width)
        query, key, value = self.split_heads(projected.swapaxes(1, 2))
        attention = self.apply_softmax(query @ key.swapaxes(2, 3) * head_width**-0.5)
        context = (attention @ value).swapaxes(1, 2).reshape(-1, width)
        return self.apply_feed_forward(tokens, context).reshape(batch, length, width)

    def apply_feed_forward(self, tokens: Any, context: Any) -> Any:  # Both are (tokens, width).
        tokens = self.attention_norm(self.apply_dropout(self.attention_output(context)) + tokens)
        hidden = self.apply_gelu(self.expand(tokens))
        return self.output_norm(self.apply_dropout(self.contract(hidden)) + tokens)

    def apply_dropout(self, tokens: Any) -> Any:
        return tokens
