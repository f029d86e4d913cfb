"""What the two families with local models, `paper` and `cmrl`, share."""
