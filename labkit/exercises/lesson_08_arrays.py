"""The exercises of lesson 08."""

from labkit.exercises.exercise import Exercise

EXERCISES: tuple[Exercise, ...] = ()
