"""The exercises of lesson 10."""

from labkit.exercises.exercise import Exercise

EXERCISES: tuple[Exercise, ...] = ()
