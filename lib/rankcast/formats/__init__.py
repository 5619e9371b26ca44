"""Score files in and out. Names load on first use, so that `--help` can import `options` alone."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
