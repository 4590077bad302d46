"""A tournament runner for bots that play War and three games that make War worth playing."""

import lazy_loader

# Lazily, so that a bot's host and `arena --help` load only what they need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in __all__ if name != "__version__"]  # `import *` must not replace one
