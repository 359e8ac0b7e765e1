"""The exercises of lesson 11."""

from labkit.exercises.exercise import Exercise

EXERCISES: tuple[Exercise, ...] = ()
