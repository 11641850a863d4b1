"""Builds the data on which the shipped head and prompts are trained. See docs/model_card.md."""
