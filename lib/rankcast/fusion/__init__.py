"""Score-level fusion of several matchers for 1:N identification.

The public names are listed in `__init__.pyi` and load on first use, because only the paper's
networks and its likelihood ratio need Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
