"""PBS Professional and OpenPBS: read a script (script), ask (commands), understand (replies)."""
