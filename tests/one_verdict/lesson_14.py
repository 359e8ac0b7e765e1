"""Right and wrong answers to lesson 14's function exercises, in the form of answers.py."""

ANSWERS = {}
