"""The exercises of lesson 09."""

from labkit.exercises.exercise import Exercise

EXERCISES: tuple[Exercise, ...] = ()
