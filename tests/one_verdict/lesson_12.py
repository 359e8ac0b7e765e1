"""Right and wrong answers to lesson 12's function exercises, in the form of answers.py."""

ANSWERS = {}
