"""The mistakes in a script's commands, which are the same under every scheduler."""
