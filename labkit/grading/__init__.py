"""From a class's submissions to marks. docs/architecture.md follows one notebook through."""
