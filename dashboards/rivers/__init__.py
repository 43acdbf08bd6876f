"""The Rivers page (VAStream paper, section 4.2)."""
