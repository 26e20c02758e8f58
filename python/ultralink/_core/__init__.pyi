from . import cluster, gh, points, spanning, steps, theory, tree

__all__ = ["VERSION", "cluster", "gh", "points", "spanning", "steps", "theory", "tree"]

VERSION: str
