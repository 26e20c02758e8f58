from . import cluster, gh, points, scale, spanning, theory, tree

__all__ = ["VERSION", "cluster", "gh", "points", "scale", "spanning", "theory", "tree"]

VERSION: str
