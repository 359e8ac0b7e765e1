"""Right and wrong answers to lesson 13's function exercises, in the form of answers.py."""

ANSWERS = {}
