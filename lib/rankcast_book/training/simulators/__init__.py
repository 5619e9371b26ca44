"""Random matchers of many types, each scored against a large gallery.

Breadth matters more than realism: the network can only recognize a type of tail that it has seen.
"""
