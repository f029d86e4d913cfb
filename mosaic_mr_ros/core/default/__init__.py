"""The `default` method: models valid on the whole circle, and planning on them."""
