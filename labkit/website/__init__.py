"""Publish a course as a static website: the lessons with their outputs, and the manual.

The lessons are run as students get them, with no answers in them. So no answer can reach a page.
"""
