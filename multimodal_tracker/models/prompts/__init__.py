"""The small modules that both papers add to a base. Each fits every base that uses it."""
